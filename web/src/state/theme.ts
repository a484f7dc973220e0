import { Store } from "./store";

type Theme = "light" | "dark";

const KEY = "trimpot-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (prefersDark.matches ? "dark" : "light");

export const theme = new Store<Theme>("light");

function apply(): void {
  const chosen = localStorage.getItem(KEY);
  const next = chosen === "light" || chosen === "dark" ? chosen : systemTheme();
  document.documentElement.dataset.theme = next;
  theme.set(next);
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem(KEY);
  else localStorage.setItem(KEY, next);
  apply();
}

prefersDark.addEventListener("change", apply);
apply();
