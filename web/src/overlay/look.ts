// Gives the overlay the site's theme. Any accent is allowed, so each use of it is shaded until it can be read.

import type { Look, Rgb } from "./messages";

const WHITE: Rgb = [1, 1, 1];
const BLACK: Rgb = [0, 0, 0];
/** WCAG's 4.5 for text, with room for the hover tints that are laid over a background. */
const READABLE = 5.2;

/** Sets the design tokens, and gives the launcher's colours. */
export function applyLook({ dark, accent }: Look): { accent: string; onAccent: string } {
  const root = document.documentElement;
  root.dataset.theme = dark ? "dark" : "light";
  root.removeAttribute("style");
  const tokens = accent ? palette(accent, dark) : {};
  for (const [name, color] of Object.entries(tokens)) root.style.setProperty(name, css(color));
  return { accent: resolved("--accent"), onAccent: resolved("--on-accent") };
}

function palette(given: Rgb, dark: boolean): Record<string, Rgb> {
  // The raised surface of a dark theme, and the sunken one of a light theme, are the hardest to be read on.
  const [surface, ink]: [Rgb, Rgb] = dark ? [[0.13, 0.15, 0.15], WHITE] : [[0.95, 0.945, 0.92], BLACK];
  const accent = shaded(given, ink, surface, 3);
  const onAccent = contrast(accent, WHITE) >= 4.55 ? WHITE : BLACK;
  const soft = mix(dark ? surface : WHITE, accent, 0.14);
  return {
    "--accent": accent,
    "--on-accent": onAccent,
    "--accent-hover": mix(accent, onAccent === WHITE ? BLACK : WHITE, 0.15),
    "--accent-soft": soft,
    "--accent-text": shaded(shaded(given, ink, soft, READABLE), ink, surface, READABLE),
  };
}

/** `color`, moved towards `ink` just far enough to have this contrast with `background`. */
function shaded(color: Rgb, ink: Rgb, background: Rgb, least: number): Rgb {
  let share = 0;
  while (share < 1 && contrast(mix(color, ink, share), background) < least) share += 0.02;
  return mix(color, ink, share);
}

function mix(from: Rgb, to: Rgb, share: number): Rgb {
  return from.map((part, index) => part + (to[index]! - part) * share) as Rgb;
}

function contrast(one: Rgb, other: Rgb): number {
  const ratio = (luminance(one) + 0.05) / (luminance(other) + 0.05);
  return Math.max(ratio, 1 / ratio);
}

function luminance(color: Rgb): number {
  const [red, green, blue] = color.map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red! + 0.7152 * green! + 0.0722 * blue!;
}

function css(color: Rgb): string {
  return `rgb(${color.map((part) => Math.round(part * 255)).join(" ")})`;
}

function resolved(token: string): string {
  const probe = document.body.appendChild(document.createElement("i"));
  probe.style.color = `var(${token})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
