import { browserStorage } from "../client/storage";
import { Store } from "../client/store";

export type Theme = "system" | "light" | "dark";

export const THEME_KEY = "theme";

export const theme = new Store<Theme>("system");

export function chooseTheme(chosen: Theme): void {
  browserStorage.set(THEME_KEY, chosen);
  theme.set(chosen);
}

function readSaved(): void {
  theme.set(browserStorage.get<Theme>(THEME_KEY) ?? "system");
}

theme.subscribe((value) => (document.documentElement.dataset.theme = value));
addEventListener("storage", readSaved);
readSaved();
