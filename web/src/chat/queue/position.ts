// A queued message's position is a string, and the queue is in their order. A move writes one new position.

const LOWEST = 0x20;
const PAST_HIGHEST = 0x7f;

/** A short string that sorts after `low` and before `high`, if there is one. Without `high` it goes last. */
export function between(low: string, high?: string): string | undefined {
  let bounded = high !== undefined;
  let found = "";
  for (let at = 0; ; at++) {
    if (bounded && at >= high!.length) return undefined;
    const from = at < low.length ? low.charCodeAt(at) : LOWEST;
    const to = bounded ? high!.charCodeAt(at) : PAST_HIGHEST;
    if (to < from && bounded) return undefined;
    if (to - from > 1 && to <= PAST_HIGHEST) return found + String.fromCharCode((from + to) >> 1);
    found += String.fromCharCode(from);
    bounded &&= to === from;
  }
}

/** The position that takes the message at `index` past its neighbour, and past any that tie with that one. */
export function moved(positions: string[], index: number, step: -1 | 1): string | undefined {
  const passed = positions[index + step];
  if (passed === undefined) return undefined;
  return step < 0
    ? between(positions.findLast((position) => position < passed) ?? "", passed)
    : between(
        passed,
        positions.find((position) => position > passed),
      );
}
