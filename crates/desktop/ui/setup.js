// The app's own page: the first run, the settings, and what stands in for a server that can't be shown.

/**
 * @typedef {"first-run" | "settings" | "connecting" | "unreachable" | "signed-out"} ScreenName
 * @typedef {{ screen: ScreenName, problem: string | null, remote: string | null, status: string, data: string,
 *   shortcut: string, shortcutProblem: string | null, shortcutIsLimited: boolean }} View
 * @typedef {{ field: string, message: string }} Refusal
 */

/** @type {<T>(command: string, input?: object) => Promise<T>} */
const invoke = Reflect.get(window, "__TAURI_INTERNALS__").invoke;
/** @type {(id: string) => HTMLInputElement} */
const part = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/** @type {Record<ScreenName, string>} */
const HEADINGS = {
  "first-run": "Welcome to Antiphon",
  settings: "Server and shortcut",
  connecting: "One moment",
  unreachable: "Antiphon can’t be reached",
  "signed-out": "Sign in again",
};

let filled = false;
/** They pressed "Change server". */
let changing = false;

async function refresh() {
  /** @type {View} */
  const view = await invoke("view");
  const screen = changing && view.screen !== "signed-out" ? "settings" : view.screen;
  const choosing = screen !== "connecting" && screen !== "unreachable";
  say("heading", HEADINGS[screen]);
  say("summary", summaryOf(screen, view));
  say("problem", view.problem);
  say("data", view.data);
  part("server").hidden = !choosing;
  part("outage").hidden = choosing;
  part("retry").hidden = screen === "connecting";
  part("keys").hidden = screen !== "settings";
  part("wayland").hidden = !view.shortcutIsLimited;
  if (filled) return;
  filled = true;
  part("remote").checked = view.remote !== null;
  part("address").value = view.remote ?? "";
  part("shortcut").value = view.shortcut;
  complain("shortcut", view.shortcutProblem);
  showRemoteFields();
  document.querySelector("main")?.removeAttribute("hidden");
  if (choosing) part(screen === "signed-out" ? "token" : view.remote ? "remote" : "local").focus();
}

/** @type {(screen: ScreenName, view: View) => string} */
const summaryOf = (screen, view) => {
  if (screen === "first-run") return "Where should your assistant run?";
  return screen === "unreachable" ? (view.remote ?? "The server on this computer") : `${view.status}.`;
};

/**
 * Leaves the same words alone, so that a screen reader doesn't repeat them at each retry.
 * @type {(id: string, text: string | null) => void}
 */
const say = (id, text) => {
  if (part(id).textContent !== (text ?? "")) part(id).textContent = text;
};

/** @type {(field: string, message: string | null) => void} */
const complain = (field, message) => {
  say(`${field}-error`, message);
  part(field).ariaInvalid = message && field !== "name" ? "true" : null;
};

function showRemoteFields() {
  part("remote-fields").hidden = !part("remote").checked;
}

async function choose() {
  const [address, token, name] = ["address", "token", "name"].map((field) => {
    complain(field, null);
    return part(field).value;
  });
  if (part("local").checked) await invoke("use_this_computer");
  else if (token?.trim()) await invoke("use_remote", { address, token, name });
  else throw { field: "token", message: "Paste your sign-in link or token." };
  part("token").value = "";
  changing = false;
  await refresh();
}

/** @param {Refusal | string} refusal */
function showRefusal(refusal) {
  if (typeof refusal === "string") return say("problem", refusal);
  if (refusal.field === "name") part("name-field").hidden = false;
  complain(refusal.field, refusal.message);
  part(refusal.field).select();
  part(refusal.field).focus();
}

part("server").addEventListener("change", showRemoteFields);
part("server").addEventListener("submit", async (event) => {
  event.preventDefault();
  // A link works once, so a second press must not spend it again.
  if (part("continue").ariaBusy) return;
  part("continue").ariaBusy = "true";
  say("continue", "Checking…");
  await choose().catch(showRefusal);
  part("continue").ariaBusy = null;
  say("continue", "Continue");
});

// A whole link in the address field would leave its token in view.
part("address").addEventListener("input", () => {
  const [address, token] = part("address").value.split("#token=");
  if (token === undefined) return;
  part("token").value = token && part("address").value;
  part("address").value = address ?? "";
  part("token").focus();
});

part("keys").addEventListener("submit", async (event) => {
  event.preventDefault();
  const problem = await invoke("set_shortcut", { keys: part("shortcut").value }).then(() => null, String);
  complain("shortcut", problem);
  say("shortcut-saved", problem ? null : "Saved.");
});

part("retry").addEventListener("click", () => invoke("retry"));
part("change").addEventListener("click", () => {
  changing = true;
  void refresh();
});
addEventListener("view-changed", refresh);
void refresh();
