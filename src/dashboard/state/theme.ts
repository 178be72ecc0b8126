import { Store } from "./store.ts";

const KEY = "sluice-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const ofSystem = () => (systemIsDark.matches ? "dark" : "light");

export const theme = new Store("light");

function apply(): void {
  const chosen = localStorage.getItem(KEY) ?? ofSystem();
  document.documentElement.dataset.theme = chosen;
  theme.set(chosen);
}

/** Toggling back to the system's theme follows the system again. */
export function toggleTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === ofSystem()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}

systemIsDark.addEventListener("change", apply);
apply();
