import { expect, test } from "vitest";
import { barSpans, scaleOf, tickFormat } from "../../src/widgets/ui/scale";

test.each([
  [[], [0, 1]],
  [[0, 0], [0, 1]],
  [[0, 2], [0, 1, 2]],
  [[0, 0.3], [0, 0.1, 0.2, 0.3]],
  [[-420, 1890], [-500, 0, 500, 1000, 1500, 2000]],
  [[-7, -7], [-8, -6, -4, -2, 0]],
  [[1001, 1004], [1001, 1002, 1003, 1004]],
])("the axis for %j has the ticks %j", (values, ticks) => {
  expect(scaleOf(values, 4).ticks).toEqual(ticks);
});

test("at any size, an axis covers its values with a few ticks that read differently", () => {
  for (let power = -320; power <= 30; power += 7) {
    for (const factors of [[0, 1], [-3.3, 7.7], [9.99, 10.01], [1, 1 + 1e-12], [-5, -4]]) {
      const values = factors.map((factor) => factor * 10 ** power);
      const { ticks, at } = scaleOf(values, 4);
      for (const value of values) expect(Math.abs(at(value) - 0.5)).toBeLessThan(0.501);
      expect(ticks.length).toBeLessThan(9);
      expect(new Set(ticks.map(tickFormat(ticks).format)).size).toBe(ticks.length);
    }
  }
});

test("stacked gains and losses pile up on their own sides of zero", () => {
  expect(barSpans([[2], [-1], [null], [3], [-4]], true).flat()).toEqual([[0, 2], [0, -1], undefined, [2, 5], [-1, -5]]);
});
