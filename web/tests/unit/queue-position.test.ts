import { expect, test } from "vitest";
import { between, moved } from "../../src/chat/queue/position";

test("a position is strictly between its neighbours, or there is none", () => {
  const all = ["", " ", "!", "0", "00", "1", "1~~", "1793523600000000", "1793523600000001", "2", "~", "~~", "é", "éa"];
  for (const low of all) {
    expect(between(low) > low).toBe(true);
    for (const high of all) {
      const found = between(low, high);
      const crowded = low >= high || high === `${low} `;
      expect(crowded ? found === undefined : low < found && found < high, `${low} ${found} ${high}`).toBe(true);
    }
  }
});

test("a thousand moves keep the order that was asked for, in positions that the server takes", () => {
  const queue = [0, 1, 2, 3].map((id) => ({ id, position: `179352360000000${id}` }));
  for (let count = 0; count < 1000; count++) {
    const [index, step] = count % 2 ? [1 + (count % 3), -1] : [count % 3, 1];
    const expected = queue.map(({ id }) => id).toSpliced(index, 1).toSpliced(index + step, 0, queue[index].id);
    queue[index].position = moved(queue.map(({ position }) => position), index, step);
    queue.sort((a, b) => (a.position < b.position ? -1 : 1));
    expect(queue.map(({ id }) => id)).toEqual(expected);
  }
  expect(Math.max(...queue.map(({ position }) => position.length))).toBeLessThan(256);
  expect(moved(["1", "1", "1"], 2, -1) < "1").toBe(true);
});
