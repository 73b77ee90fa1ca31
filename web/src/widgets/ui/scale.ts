// The arithmetic of a chart's axes.

export interface Scale {
  /** Round values from the lowest to the highest. There are at least two. */
  ticks: number[];
  /** Where a value lies, from 0 at the first tick to 1 at the last. */
  at(value: number): number;
}

/** An axis that covers the values in about `steps` steps of 1, 2 or 5 times a power of ten. */
export function scaleOf(values: number[], steps: number): Scale {
  let [low, high] = [Math.min(...values), Math.max(...values)];
  const size = Math.max(-low, high);
  if (!(size > 1e-100)) [low, high] = [0, 1];
  else if (high - low < size * 1e-9) [low, high] = [Math.min(low, 0), Math.max(high, 0)];
  const rough = (high - low) / steps;
  const power = 10 ** Math.floor(Math.log10(rough));
  const round = power * ([1, 2, 5].find((factor) => factor * power * 1.3 >= rough) ?? 10);
  // Counts have no halves.
  const step = values.every(Number.isInteger) ? Math.max(round, 1) : round;
  const [first, last] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)];
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, index) => Number(((first + index) * step).toPrecision(14))),
    at: (value) => (value / step - first) / (last - first),
  };
}

/** The shortest notation that still writes every tick exactly. */
export function tickFormat(ticks: number[]): Intl.NumberFormat {
  const size = Math.max(...ticks.map(Math.abs));
  const isRound = ticks.every((tick) => Number(tick.toPrecision(3)) === tick);
  const notation = size >= 1e15 || size < 1e-4 ? "scientific" : size >= 1e4 && isRound ? "compact" : "standard";
  return new Intl.NumberFormat(undefined, { notation, maximumSignificantDigits: 14 });
}

export type Span = [from: number, to: number];

/** Each bar's two ends, by series and label. Stacked gains pile up from zero, and losses down from it. */
export function barSpans(series: (number | null)[][], stacked: boolean): (Span | undefined)[][] {
  const [gains, losses]: [number[], number[]] = [[], []];
  return series.map((values) =>
    values.map((value, index) => {
      if (value === null) return undefined;
      const piles = value < 0 ? losses : gains;
      const from = stacked ? (piles[index] ?? 0) : 0;
      piles[index] = from + value;
      return [from, from + value];
    }),
  );
}
