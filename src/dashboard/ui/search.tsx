import { Icon } from "./icon.tsx";

interface SearchProps {
  label: string;
  value: string;
  onInput(value: string): void;
}

/** The `/` key leads here. */
export function Search({ label, value, onInput }: SearchProps) {
  return (
    <div class="search">
      <Icon name="search" />
      <input
        type="search"
        name="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        value={value}
        onInput={({ currentTarget }) => onInput(currentTarget.value)}
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
      />
      <kbd>/</kbd>
    </div>
  );
}
