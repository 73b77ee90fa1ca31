import { expect, test } from "vitest";
import { applyEvents, EMPTY, fromPage, withOlderPage } from "../../src/client/fold";
import { timelineOf } from "../../src/client/timeline";

const event = (type, key, order, value, operation = "insert") => ({ type, key, value, headers: { operation, order } });
const text = (words) => ({ kind: "text", text: words });
const said = (key, order, more = {}) =>
  event("inbox", key, order, {
    type: "composer_input",
    mode: "immediate",
    status: "processed",
    started: true,
    ...more,
  });
const waits = (key, order, more = {}) => said(key, order, { status: "pending", started: undefined, ...more });
const reply = (key, order, status = "completed", segments = []) => event("message", key, order, { status, segments });
const delta = (position, pieces, holding = false) =>
  event("message_delta", `m.${position}`, 10 + position, { message: "m", position, pieces, holding });
const timeline = (state) => timelineOf(state.rows.inbox, state.rows.message, state.older?.order);
const keys = (rows) => rows.map((each) => (each.row ?? each).key);

const choice = { kind: "choice", options: [{ value: "a", label: "A" }] };
const streaming = [
  said("q", 1, { status: "pending" }),
  reply("m", 2, "streaming"),
  delta(0, [{ index: 0, segment: text("Hel") }]),
  delta(1, [{ index: 0, segment: text("lo") }], true),
  delta(2, [
    { index: 1, segment: choice },
    { index: 2, segment: { kind: "code", text: "a", language: "js" } },
  ]),
  delta(3, [{ index: 2, segment: { kind: "code", text: "b" } }]),
];
const whole = [...streaming, reply("m", 2, "completed", [text("Hello")]), said("q", 1)];

test("deltas append text and code, and place widgets", () => {
  const { streams } = applyEvents(EMPTY, streaming, "1");
  expect(streams.get("m").segments).toEqual([text("Hello"), choice, { kind: "code", text: "ab", language: "js" }]);
  expect(applyEvents(EMPTY, streaming.slice(0, 4), "1").streams.get("m").holding).toBe(true);
});

test("replaying the log from any earlier point gives the same state", () => {
  for (const log of [streaming, whole]) {
    const expected = applyEvents(EMPTY, log, "end");
    for (let seen = 0; seen <= log.length; seen++) {
      for (let from = 0; from <= seen; from++) {
        expect(applyEvents(applyEvents(EMPTY, log.slice(0, seen), "mid"), log.slice(from), "end")).toEqual(expected);
      }
    }
  }
});

test("a reader whose deltas were removed still reaches the whole reply", () => {
  expect(applyEvents(EMPTY, whole.toSpliced(3, 2), "end")).toEqual(applyEvents(EMPTY, whole, "end"));
});

test("a delta leaves every collection's identity alone", () => {
  const before = applyEvents(EMPTY, streaming.slice(0, 3), "1");
  expect(applyEvents(before, [streaming[3]], "2").rows.message).toBe(before.rows.message);
});

test("a page's events may come in any order", () => {
  expect(fromPage({ events: streaming.toReversed(), offset: "1" })).toEqual(applyEvents(EMPTY, streaming, "1"));
});

test("a row that changes in unread history stays hidden until its page is read, and keeps the change", () => {
  let state = fromPage({ events: [waits("old", 2, { mode: "paused" }), reply("b", 50)], offset: "1", next: "x" });
  state = applyEvents(state, [reply("a", 7, "interrupted")], "2");
  expect(keys(timeline(state).entries)).toEqual(["b"]);
  state = withOlderPage(state, { events: [said("q", 6), reply("a", 7, "streaming")], offset: "1" });
  expect(keys(timeline(state).entries)).toEqual(["q", "a", "b"]);
  expect(state.rows.message.get("a").value.status).toBe("interrupted");
  expect(state.offset).toBe("2");
});

test("only what a person sent is shown, with waiting rows apart", () => {
  const events = [
    said("shown", 1),
    said("from-handler", 2, { via: "worker/1" }),
    said("custom", 3, { type: "webhook" }),
    waits("removed", 4, { status: "cancelled" }),
    said("stopped", 5, { status: "cancelled" }),
    waits("second", 6, { mode: "queued", position: "a" }),
    waits("first", 7, { mode: "paused", position: "Z" }),
    waits("next", 8),
  ];
  const { entries, queued, waiting, running } = timeline(applyEvents(EMPTY, events, "1"));
  expect([keys(entries), keys(queued), keys(waiting), running]).toEqual([
    ["shown", "stopped"],
    ["first", "second"],
    ["next"],
    false,
  ]);
});
