import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../../ui/Button";
import { amount, display } from "./format";
import type { PartProps } from "./scope";
import { type Scalar, words } from "./state";

/** Rows that are drawn before the person asks for the rest. */
const FIRST_ROWS = 25;
const FIGURE = /^[-+−(]?\p{Sc}?\s?\d[\d\s.,]*(%|\p{Sc}|\p{L}{1,3})?\)?$/u;

export function Table({ props }: PartProps<"table">): JSX.Element {
  const title = words(props.title);
  return (
    <figure class="ui-figure">
      {title && <figcaption>{title}</figcaption>}
      <DataTable name={title || "Table"} columns={props.columns.map(words)} rows={props.rows} />
    </figure>
  );
}

export function DataTable({ name, columns, rows }: { name: string; columns: string[]; rows: Scalar[][] }): JSX.Element {
  const [whole, setWhole] = useState(false);
  const shown = whole ? rows : rows.slice(0, FIRST_ROWS);
  const figures = columns.map((_, column) => {
    const cells = shown.map((row) => row[column] ?? "").filter((cell) => cell !== "");
    const isFigure = (cell: Scalar): boolean => typeof cell === "number" || FIGURE.test(words(cell));
    return (column > 0 && cells.length > 0 && cells.every(isFigure)) || undefined;
  });
  return (
    <>
      <div class="ui-table" role="group" aria-label={name} tabIndex={0}>
        <table>
          <thead>
            <tr>
              {columns.map((heading, column) =>
                heading.trim() ? (
                  <th key={column} scope="col" data-figure={figures[column]}>
                    {heading}
                  </th>
                ) : (
                  <td key={column} />
                ),
              )}
            </tr>
          </thead>
          <tbody>
            {shown.map((row, index) => (
              <tr key={index}>
                {columns.map((_, column) => (
                  <td key={column} data-figure={figures[column]}>
                    {display(row[column])}
                  </td>
                ))}
              </tr>
            ))}
            {rows.length === 0 && (
              <tr>
                <td class="ui-empty" colSpan={columns.length}>
                  No rows
                </td>
              </tr>
            )}
          </tbody>
        </table>
      </div>
      {rows.length > FIRST_ROWS && (
        <Button variant="quiet" size="small" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? `Show the first ${FIRST_ROWS}` : `Show all ${amount(rows.length)} rows`}
        </Button>
      )}
    </>
  );
}
