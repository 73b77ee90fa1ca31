import "../../../src/theme.css";
import "./page.css";
import { createComposer, forgetDrafts } from "../../../src/composer/index.ts";
import { COMMANDS } from "../commands.js";

const REFERENCES = [
  { kind: "file", label: "src/auth.rs", detail: "Rust source", fields: { path: "src/auth.rs" } },
  { kind: "symbol", label: "authorize", detail: "src/auth.rs:12", fields: { name: "authorize" } },
  { kind: "branch", label: "main", fields: { name: "main" } },
];

const app = (window.app = {
  sent: [],
  files: [],
  changes: [],
  lookups: [],
  attached: false,
  /** While set, sends and lookups wait in `held` for the test to settle them. */
  slow: false,
  held: [],
  forgetDrafts,
  mount(options, parent = document.querySelector("#box")) {
    app.composer = createComposer(parent, {
      placeholder: "Message, / for commands, @ for files",
      label: "Message",
      commands: COMMANDS,
      draftKey: "one",
      history: () => app.sent,
      onSubmit: (payload) => answer().then(() => void app.sent.push(payload)),
      onChange: (empty) => app.changes.push(empty),
      onFiles: (files) => app.files.push(...files.map((file) => file.name)),
      canSubmitEmpty: () => app.attached,
      references(query, signal) {
        app.lookups.push({ query, signal });
        return answer(REFERENCES.filter(({ label }) => label.includes(query)));
      },
      completeArgument(_command, argument, prefix) {
        const values = argument === "branch" ? ["fix-login", "fix-logout"] : [];
        return answer(values.filter((value) => value.startsWith(prefix)).map((value) => ({ value, label: value })));
      },
      ...options,
    });
  },
});

function answer(value) {
  if (!app.slow) return Promise.resolve(value);
  return new Promise((resolve, reject) => app.held.push({ resolve: () => resolve(value), reject }));
}

document.querySelector("button").addEventListener("click", () => app.composer.submit());
app.mount();
app.composer.focus();
