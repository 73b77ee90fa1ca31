// The build turns each CSS import into a call of `addStyles`, so a page needs no CSS loader and no looser policy.

import theme from "../../src/theme.css?inline";

let css = theme;
let sheet: CSSStyleSheet | undefined;

export function addStyles(more: string): void {
  css += more;
  sheet?.replaceSync(css);
}

/** The one sheet that all views share. It is made on first use, so that a server can import this module. */
export function styleSheet(): CSSStyleSheet {
  if (!sheet) (sheet = new CSSStyleSheet()).replaceSync(css);
  return sheet;
}
