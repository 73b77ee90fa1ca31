// A chart's drawing, in real pixels so that its text keeps its size at any width.

import type { JSX, TargetedPointerEvent } from "preact";
import { useMemo, useState } from "preact/hooks";
import { amount, isSign } from "./format";
import { barSpans, scaleOf, type Span, tickFormat } from "./scale";

export interface ChartData {
  kind: "bar" | "stacked" | "line";
  labels: string[];
  series: { name: string; values: (number | null)[] }[];
  unit: string;
}

/** A generous width for one character of a label. */
const CHARACTER = 6.6;
const HEIGHT = 208;
/** The room for labels under the plot. */
const FOOT = 24;
const TOP = 8;

/** Where things go. Labels run along one axis and values along the other. */
interface Frame {
  /** Bars lie on their side, which leaves room for long labels. */
  sideways: boolean;
  height: number;
  left: number;
  right: number;
  /** The pixels that each label has along its axis. */
  band: number;
  ticks: { value: number; text: string }[];
  spans: (Span | undefined)[][];
  labelAt(index: number): number;
  valueAt(value: number): number;
}

function textWidth(text: string): number {
  // Ideographs and emoji take about two columns.
  return [...text].reduce((width, character) => width + (character >= "\u2e80" ? 2 : 1) * CHARACTER, 0);
}

function shortened(text: string, width: number): string {
  if (textWidth(text) <= width) return text;
  const kept = Array.from(text).slice(0, width / CHARACTER);
  while (kept.length > 1 && textWidth(kept.join("")) + CHARACTER > width) kept.pop();
  return `${kept.join("").trimEnd()}…`;
}

function frameOf({ kind, labels, series, unit }: ChartData, width: number): Frame {
  const count = labels.length;
  const widest = Math.max(...labels.map(textWidth));
  const sideways = kind !== "line" && count <= 24 && widest > 3 * CHARACTER && (widest + 6) * count > width - 44;
  const spans = barSpans(series.map(({ values }) => values), kind === "stacked");
  const ends = spans.flat().flatMap((span) => span?.[1] ?? []);
  // A bar's length is its value, so its axis starts at zero. A line's does when that is near.
  const least = Math.min(...ends);
  const fromZero = kind !== "line" || (least > 0 && least < Math.max(...ends) / 3);
  const scale = scaleOf(fromZero ? [0, ...ends] : ends, sideways && width < 480 ? 2.5 : 4);
  const format = tickFormat(scale.ticks);
  const sign = isSign(unit) ? unit : "";
  const ticks = scale.ticks.map((value) => ({ value, text: amount(value, sign, format) }));
  const tickWidth = Math.max(...ticks.map(({ text }) => textWidth(text)));

  const left = Math.round(sideways ? Math.min(widest, width * 0.38) : tickWidth) + 13;
  const right = width - (sideways ? tickWidth / 2 + 2 : 1);
  if (sideways && (right - left) / (ticks.length - 1) < tickWidth + 8) {
    // There is room to name only every other tick. Zero is among those.
    const zero = scale.ticks.indexOf(0);
    for (const [index, tick] of ticks.entries()) if ((index - zero) % 2 !== 0) tick.text = "";
  }
  const band = sideways ? 16 + 12 * (kind === "bar" ? series.length : 1) : (right - left) / count;
  const height = sideways ? TOP + band * count + FOOT : HEIGHT;
  return {
    sideways,
    height,
    left,
    right,
    band,
    ticks,
    spans,
    labelAt: (index) => (sideways ? TOP : left) + (index + 0.5) * band,
    valueAt: (value) =>
      sideways ? left + scale.at(value) * (right - left) : height - FOOT - scale.at(value) * (height - FOOT - TOP),
  };
}

export function Plot({ data, width, summary }: { data: ChartData; width: number; summary: string }): JSX.Element {
  const frame = useMemo(() => frameOf(data, width), [data, width]);
  const drawing = useMemo(
    () => (
      <>
        <Axes frame={frame} labels={data.labels} width={width} />
        {data.kind === "line" ? <Lines frame={frame} /> : <Bars frame={frame} stacked={data.kind === "stacked"} />}
      </>
    ),
    [frame],
  );
  const [pointed, setPointed] = useState(-1);
  const { sideways, band, left, right, height } = frame;
  const point = (event: TargetedPointerEvent<SVGSVGElement>): void => {
    const box = event.currentTarget.getBoundingClientRect();
    setPointed(Math.floor((sideways ? event.clientY - box.top - TOP : event.clientX - box.left - left) / band));
  };
  const label = data.labels[pointed];
  const middle = frame.labelAt(pointed);
  const beside = middle > width / 2 ? { right: `${width - middle + 14}px` } : { left: `${middle + 14}px` };
  const highlight = sideways
    ? { x: left, y: middle - band / 2, width: right - left, height: band }
    : { x: middle - band / 2, y: TOP, width: Math.max(band, 1), height: height - FOOT - TOP };
  return (
    <>
      <svg
        width={width}
        height={height}
        role="img"
        aria-label={summary}
        onPointerMove={point}
        onPointerDown={point}
        onPointerLeave={(event) => event.pointerType === "mouse" && setPointed(-1)}
      >
        {label !== undefined && <rect class="ui-pointed" {...highlight} />}
        {drawing}
      </svg>
      {label !== undefined && (
        <div
          class="ui-tip"
          aria-hidden="true"
          style={sideways ? { right: 0, bottom: `${height - middle + band / 2}px` } : { top: `${TOP}px`, ...beside }}
        >
          <strong>{label}</strong>
          {data.series.map(({ name, values: { [pointed]: value } }, index) => (
            <p key={index} class="ui-key" data-series={index}>
              {name} <b>{typeof value === "number" ? amount(value, data.unit) : "–"}</b>
            </p>
          ))}
        </div>
      )}
    </>
  );
}

function Axes({ frame, labels, width }: { frame: Frame; labels: string[]; width: number }): JSX.Element {
  const { sideways, left, right, band, height } = frame;
  const [top, bottom] = [TOP, height - FOOT];
  const room = Math.min(Math.max(...labels.map(textWidth)), 96) + 6;
  // Where the labels cannot all fit, every second, third or nth is written.
  const stride = sideways ? 1 : Math.ceil((room + (room > band ? 8 : 0)) / band);
  const aside = (y: number, text: string): JSX.Element => (
    <text x={left - 8} y={y} dy="0.35em" text-anchor="end">
      {text}
    </text>
  );
  const below = (x: number, text: string): JSX.Element => {
    const half = textWidth(text) / 2;
    return (
      <text x={Math.max(half, Math.min(x, width - half))} y={height - 6} text-anchor="middle">
        {text}
      </text>
    );
  };
  return (
    <g class="ui-axes">
      {frame.ticks.map(({ value, text }) => {
        const at = Math.round(frame.valueAt(value)) + 0.5;
        return (
          <g key={value}>
            <path d={sideways ? `M${at} ${top}V${bottom}` : `M${left} ${at}H${right}`} data-zero={value === 0 || undefined} />
            {(sideways ? below : aside)(at, text)}
          </g>
        );
      })}
      {labels.map((label, index) => {
        if (index % stride > 0) return null;
        const at = frame.labelAt(index);
        return sideways ? aside(at, shortened(label, left - 12)) : below(at, shortened(label, band * stride - 4));
      })}
    </g>
  );
}

function Bars({ frame, stacked }: { frame: Frame; stacked: boolean }): JSX.Element {
  const lanes = stacked ? 1 : frame.spans.length;
  const lane = Math.min((frame.band * (frame.sideways ? 0.66 : 0.72)) / lanes, 44);
  const thickness = lanes > 1 && lane > 6 ? lane - 2 : lane;
  const bar = (span: Span | undefined, index: number, series: number): JSX.Element | null => {
    if (!span) return null;
    const [from, to] = [frame.valueAt(span[0]), frame.valueAt(span[1])];
    const side = frame.labelAt(index) + ((stacked ? 0 : series) - (lanes - 1) / 2) * lane - thickness / 2;
    const [start, length] = [Math.min(from, to), Math.max(Math.abs(to - from), span[0] === span[1] ? 0 : 1)];
    const box = frame.sideways
      ? { x: start, y: side, width: length, height: thickness }
      : { x: side, y: start, width: thickness, height: length };
    return <rect key={index} {...box} rx={Math.min(thickness / 4, stacked ? 1.5 : 3)} />;
  };
  return (
    <>
      {frame.spans.map((spans, series) => (
        <g key={series} class="ui-bars" data-series={series}>
          {spans.map((span, index) => bar(span, index, series))}
        </g>
      ))}
    </>
  );
}

function Lines({ frame }: { frame: Frame }): JSX.Element {
  return (
    <>
      {frame.spans.map((spans, series) => {
        let [line, dots] = ["", ""];
        for (const [index, span] of spans.entries()) {
          if (!span) continue;
          const place = `${frame.labelAt(index).toFixed(1)} ${frame.valueAt(span[1]).toFixed(1)}`;
          // A missing value is a gap, and a point between two gaps would not show without its dot.
          line += `${spans[index - 1] ? "L" : "M"}${place}`;
          if (frame.band >= 18 || !(spans[index - 1] || spans[index + 1])) dots += `M${place}h0`;
        }
        return (
          <g key={series} class="ui-line" data-series={series}>
            <path d={line} />
            <path d={dots} class="ui-dots" />
          </g>
        );
      })}
    </>
  );
}
