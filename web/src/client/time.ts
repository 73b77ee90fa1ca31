// Times are shown and picked in the person's time zone, which need not be the browser's.

const DAY_MS = 86_400_000;

// A formatter takes far longer to make than to use.
const formatters = new Map<string, Intl.DateTimeFormat>();

function formatter(timeZone: string, options: Intl.DateTimeFormatOptions, locale?: string): Intl.DateTimeFormat {
  const key = JSON.stringify([timeZone, options, locale]);
  let made = formatters.get(key);
  if (!made) formatters.set(key, (made = new Intl.DateTimeFormat(locale, { ...options, timeZone })));
  return made;
}

export function browserTimeZone(): string {
  return new Intl.DateTimeFormat().resolvedOptions().timeZone;
}

/** The wall clock at an instant, as `YYYY-MM-DDTHH:MM`. */
export function wallClock(at: number, timeZone: string): string {
  const two = "2-digit";
  const options = { year: "numeric", month: two, day: two, hour: two, minute: two, hourCycle: "h23" } as const;
  const parts = formatter(timeZone, options, "en-US").formatToParts(at);
  const { year, month, day, hour, minute } = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return `${year?.padStart(4, "0")}-${month}-${day}T${hour}:${minute}`;
}

/** How many calendar days before `now` an instant is. */
export function daysAgo(at: number, timeZone: string, now: number = Date.now()): number {
  const date = (instant: number): number => Date.parse(wallClock(instant, timeZone).slice(0, 10));
  return (date(now) - date(at)) / DAY_MS;
}

/** A moment in few words, such as "Yesterday, 9:05 AM". */
export function describeMoment(at: number, timeZone: string, now: number = Date.now()): string {
  const days = daysAgo(at, timeZone, now);
  const day =
    ["Tomorrow", "Today", "Yesterday"][days + 1] ??
    formatter(timeZone, {
      weekday: "short",
      day: "numeric",
      month: "short",
      year: Math.abs(days) > 180 ? "numeric" : undefined,
    }).format(at);
  return `${day}, ${formatter(timeZone, { timeStyle: "short" }).format(at)}`;
}

/** A zone as people know it. IANA's `Etc/GMT-2` is two hours ahead, so it reads `UTC+2`. */
export function describeZone(timeZone: string): string {
  const fixed = /^Etc\/(?:UTC|GMT([+-]\d+))$/.exec(timeZone);
  if (!fixed) return timeZone.replaceAll("_", " ");
  const hours = -Number(fixed[1] ?? 0);
  return `UTC${hours > 0 ? "+" : ""}${hours || ""}`;
}
