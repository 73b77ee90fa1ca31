import type { JSX } from "preact";
import "./Icon.css";

/** Strokes on a 20 by 20 grid. */
const PATHS = {
  alert: "M10 2.75a7.25 7.25 0 1 0 0 14.5 7.25 7.25 0 0 0 0-14.5M10 6.5v4M10 13.4v.1",
  arrowDown: "M10 4v12M5 11l5 5 5-5",
  arrowRight: "M4 10h12M11 5l5 5-5 5",
  arrowUp: "M10 16V4M5 9l5-5 5 5",
  check: "M4.5 10.5 8.25 14l7.25-8",
  chevron: "M6 8l4 4 4-4",
  clip: "M15.5 9.5l-5.3 5.3a3.5 3.5 0 0 1-5-5l5.7-5.6a2.3 2.3 0 0 1 3.3 3.3l-5.5 5.4a1.1 1.1 0 0 1-1.6-1.6L12 6.5",
  clock: "M10 2.75a7.25 7.25 0 1 0 0 14.5 7.25 7.25 0 0 0 0-14.5M10 6v4.25l2.5 1.5",
  close: "M5.5 5.5l9 9M14.5 5.5l-9 9",
  copy: "M9 7.5h6A1.5 1.5 0 0 1 16.5 9v6a1.5 1.5 0 0 1-1.5 1.5H9A1.5 1.5 0 0 1 7.5 15V9A1.5 1.5 0 0 1 9 7.5M12.5 5A1.5 1.5 0 0 0 11 3.5H5A1.5 1.5 0 0 0 3.5 5v6A1.5 1.5 0 0 0 5 12.5",
  file: "M11.5 2.75h-6a1 1 0 0 0-1 1v12.5a1 1 0 0 0 1 1h9a1 1 0 0 0 1-1v-9.5zM11 3v4.25h4.25",
  home: "M3.75 9 10 3.5 16.25 9v6.5a1 1 0 0 1-1 1H12V12H8v4.5H4.75a1 1 0 0 1-1-1z",
  image: "M4.5 3.5h11a1 1 0 0 1 1 1v11a1 1 0 0 1-1 1h-11a1 1 0 0 1-1-1v-11a1 1 0 0 1 1-1M3.5 14l4-4 6.5 6.5M13 7v.1",
  info: "M10 2.75a7.25 7.25 0 1 0 0 14.5 7.25 7.25 0 0 0 0-14.5M10 9.5v4M10 6.5v.1",
  layers: "M10 3.5l7 3.75L10 11 3 7.25zM3 10.25 10 14l7-3.75M3 13.25 10 17l7-3.75",
  lock: "M5.5 9h9a1 1 0 0 1 1 1v5.5a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1V10a1 1 0 0 1 1-1M7 9V6.5a3 3 0 0 1 6 0V9",
  menu: "M3.5 6.5h13M3.5 13.5h9",
  moon: "M16.5 11.75A6.75 6.75 0 1 1 8.25 3.5a5.9 5.9 0 0 0 8.25 8.25",
  pause: "M7.25 5v10M12.75 5v10",
  pencil: "M3.5 16.5l.75-3.5 9-9a1.95 1.95 0 0 1 2.75 2.75l-9 9zM12 5.25 14.75 8",
  play: "M6.5 4.5v11l9-5.5z",
  plus: "M10 4.5v11M4.5 10h11",
  repeat: "M4 9.5V9a3 3 0 0 1 3-3h9M13.5 3.5 16 6l-2.5 2.5M16 10.5v.5a3 3 0 0 1-3 3H4M6.5 16.5 4 14l2.5-2.5",
  reply: "M4.5 4.5v4a3 3 0 0 0 3 3H16M12.5 8l3.5 3.5-3.5 3.5",
  screen: "M4 4h12a1 1 0 0 1 1 1v7.5a1 1 0 0 1-1 1H4a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1M7 16.5h6",
  signOut: "M8 3.5H5a1 1 0 0 0-1 1v11a1 1 0 0 0 1 1h3M8.5 10h8M13.5 7l3 3-3 3",
  sliders:
    "M3.5 6.5h7M14.5 6.5h2M12.5 4.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4M3.5 13.5h2M9.5 13.5h7M7.5 11.5a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
  stop: "M6 6h8v8H6z",
  sun: "M10 7a3 3 0 1 0 0 6 3 3 0 0 0 0-6M10 2.5v1.25M10 16.25v1.25M2.5 10h1.25M16.25 10h1.25M4.7 4.7l.9.9M14.4 14.4l.9.9M4.7 15.3l.9-.9M14.4 5.6l.9-.9",
  trash: "M3.75 5.75h12.5M8 5.5v-2h4v2M5.25 6l.65 9.6a1 1 0 0 0 1 .9h6.2a1 1 0 0 0 1-.9l.65-9.6",
};

export type IconName = keyof typeof PATHS;

/** Decoration only: the control around it carries the name. */
export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class="icon" data-icon={name} viewBox="0 0 20 20" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** Antiphon's mark: a call, and its response a step later. */
export function Mark({ active }: { active?: boolean }): JSX.Element {
  return (
    <svg class="mark" data-active={active || undefined} viewBox="0 0 32 32" aria-hidden="true">
      <path d="M15 2v20H12A10 10 0 0 1 12 2z" />
      <path d="M17 10h3a10 10 0 0 1 0 20h-3z" />
    </svg>
  );
}
