// What the scripts here share with the benchmark's own program, which `scripts/bench` runs and which runs them.

export const settings = JSON.parse(process.argv[2]);

/** Adds a row to the table. `against` is a reference's name and value, and `most` is the target. */
export function show(name, value, unit, { against, most } = {}) {
  console.log(JSON.stringify({ name, value, unit, against, most }));
}

export function quantile(values, share) {
  if (values.length === 0) throw new Error("Nothing was measured.");
  return values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * share), values.length - 1)];
}
