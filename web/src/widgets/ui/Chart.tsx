import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { UiProps } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import "./Chart.css";
import { amount, isSign } from "./format";
import { type ChartData, Plot } from "./Plot";
import type { PartProps } from "./scope";
import { words } from "./state";
import { DataTable } from "./Table";

export function BarChart({ props }: PartProps<"bar_chart">): JSX.Element {
  return <Chart kind={props.stacked ? "stacked" : "bar"} props={props} />;
}

export function LineChart({ props }: PartProps<"line_chart">): JSX.Element {
  return <Chart kind="line" props={props} />;
}

const NAMES = { bar: "Bar chart", stacked: "Stacked bar chart", line: "Line chart" };

function Chart({ kind, props }: { kind: ChartData["kind"]; props: UiProps["line_chart"] }): JSX.Element {
  const [asTable, setAsTable] = useState(false);
  const data = useMemo<ChartData>(() => {
    const unnamed = (index: number): string => (props.series.length > 1 ? `Series ${index + 1}` : "Value");
    const series = props.series.map(({ name, values }, index) => ({ name: words(name) || unnamed(index), values }));
    return { kind, labels: props.labels.map(words), series, unit: words(props.unit) };
  }, [kind, props]);
  const { series, unit } = data;
  const values = series.flatMap((one) => one.values).filter((value) => value !== null);
  const title = words(props.title) || (series.length === 1 ? words(props.series[0]?.name) : "");
  const name = title ? `${NAMES[kind]}: ${title}` : NAMES[kind];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return (
    <figure class="ui-figure ui-chart" data-kind={kind}>
      <figcaption>
        <span>
          {title} {!isSign(unit) && <small>{unit}</small>}
        </span>
        {values.length > 0 && (
          <Button variant="quiet" size="small" onClick={() => setAsTable(!asTable)}>
            {asTable ? "Show chart" : "Show table"}
          </Button>
        )}
      </figcaption>
      {values.length === 0 ? (
        <p class="ui-empty">No data</p>
      ) : asTable ? (
        <DataTable name={name} columns={["", ...series.map((one) => one.name)]} rows={rowsOf(data)} />
      ) : (
        <>
          <Fitted data={data} summary={`${name}. Values run from ${amount(low, unit)} to ${amount(high, unit)}.`} />
          {(series.length > 1 || (props.series[0]?.name && series[0]?.name !== title)) && (
            <ul class="ui-legend" aria-label="Legend">
              {series.map((one, index) => (
                <li key={index} class="ui-key" data-series={index}>
                  {kind === "line" && (
                    <svg class="ui-line" width={24} height={4} aria-hidden="true">
                      <path d="M1 2H23" />
                    </svg>
                  )}
                  {one.name}
                </li>
              ))}
            </ul>
          )}
        </>
      )}
    </figure>
  );
}

function rowsOf({ labels, series, unit }: ChartData): string[][] {
  const cell = (value?: number | null): string =>
    typeof value === "number" ? amount(value, isSign(unit) ? unit : "") : "";
  return labels.map((label, index) => [label, ...series.map(({ values }) => cell(values[index]))]);
}

/** Draws the plot at the width that it has been given. */
function Fitted(props: { data: ChartData; summary: string }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = box.current!;
    const measure = (): void => setWidth(element.clientWidth);
    // A new width can change the height, which must not happen while sizes are being reported.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={box} class="ui-plot">
      {width > 0 && <Plot {...props} width={Math.max(width, 120)} />}
    </div>
  );
}
