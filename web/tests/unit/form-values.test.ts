import { expect, test } from "vitest";
import { daysAgo } from "../../src/client/time";
import { initialValue, labelOf, sortProblems, submittedValues } from "../../src/widgets/form/values";

test("a default with an offset is shown on the person's clock", () => {
  const shown = (moment, zone) => initialValue({ type: "datetime", default: moment }, zone);
  expect(shown("2031-03-01T15:00:00Z", "Asia/Tokyo")).toBe("2031-03-02T00:00");
  expect(shown("2031-07-01T09:30:00+01:00", "America/New_York")).toBe("2031-07-01T04:30");
  expect(shown("2031-07-01T09:30", "Asia/Tokyo")).toBe("2031-07-01T09:30");
});

test("days are counted on the person's calendar, across a clock change", () => {
  const now = Date.parse("2031-03-30T23:10:00Z");
  expect(daysAgo(Date.parse("2031-03-30T22:50:00Z"), "Europe/Lisbon", now)).toBe(1);
  expect(daysAgo(Date.parse("2031-03-29T23:50:00Z"), "Europe/Lisbon", now)).toBe(2);
  expect(daysAgo(Date.parse("2031-03-30T22:50:00Z"), "UTC", now)).toBe(0);
});

test("values are submitted with their types, under any name", () => {
  const fields = [
    { name: "count", type: "number", held: "0" },
    { name: "blank", type: "number", held: "" },
    { name: "__proto__", type: "checkbox", held: false },
    { name: "photo", type: "image", held: { id: "u1", name: "a.png" } },
  ];
  expect(JSON.stringify(submittedValues(fields, (field) => field.held))).toBe(
    '{"count":0,"blank":null,"__proto__":false,"photo":"u1"}',
  );
});

test("problems find their fields through JSON pointer escapes", () => {
  const problems = [
    { path: "/values/a~1b~0", message: "escaped" },
    { path: "/values/tags/2", message: "nested" },
    { path: "/values/ghost", message: "unknown" },
    { path: "", message: "whole" },
  ];
  const { byField, other } = sortProblems([{ name: "a/b~" }, { name: "tags" }], problems);
  expect(Object.fromEntries(byField)).toEqual({ "a/b~": "escaped", tags: "nested" });
  expect(other).toEqual(["unknown", "whole"]);
});

test("a field without a label shows its name in words", () => {
  const names = ["when", "first_name", "dueDate", "homeURL", "api-key"];
  expect(names.map((name) => labelOf({ name }))).toEqual(["When", "First name", "Due date", "Home URL", "Api key"]);
});
