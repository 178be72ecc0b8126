import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "./button.tsx";

const COPIED_MS = 2_000;

/** Browsers offer the clipboard only to pages from https or localhost. */
export function CopyButton({ text, label }: { text: string; label: string }) {
  const [isCopied, setCopied] = useState(false);
  const timer = useRef<number>(0);
  useEffect(() => () => clearTimeout(timer.current), []);

  async function copy() {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    timer.current = setTimeout(() => setCopied(false), COPIED_MS);
  }
  return isSecureContext ? (
    <Button kind="plain" icon={isCopied ? "check" : "copy"} label={label} onClick={copy} />
  ) : null;
}

export function Copyable({ text, label = "Copy the command" }: { text: string; label?: string }) {
  return (
    <div class="copyable">
      <code>{text}</code>
      <CopyButton text={text} label={label} />
    </div>
  );
}
