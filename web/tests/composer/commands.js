const command = (name, description, ...args) => ({ name, description, arguments: args, source: "static", owner: "test" });
const options = (...values) => values.map((value) => ({ value, label: value }));

export const COMMANDS = [
  command("help", "List what this agent can do"),
  command(
    "remind",
    "Set a reminder",
    { name: "what", type: "text", required: true, rest: true, help: "What to remind you of" },
    { name: "when", type: "datetime", required: true },
  ),
  command("reminders", "Show and cancel reminders"),
  command("pr-review", "Review a pull request", { name: "number", type: "number", required: true }),
  command("worktree", "Work on a branch in its own folder", { name: "branch", type: "text", required: true }),
  command(
    "brew",
    "Make a pot of tea",
    { name: "tea", type: "select", required: true, options: options("green", "earl grey", "oolong") },
    { name: "cups", type: "number", required: false },
    { name: "key", type: "secret", required: false },
  ),
];

export function manyCommands(count) {
  const verbs = ["deploy", "review", "search", "create", "export", "triage", "render", "migrate", "inspect", "restore"];
  const nouns = ["service", "invoice", "report", "cluster", "ticket", "dataset", "release"];
  return Array.from({ length: count }, (_, index) => {
    const [verb, noun] = [verbs[index % verbs.length], nouns[index % nouns.length]];
    const description = `Use this to ${verb} a ${noun} for team ${index}, and report the result in the conversation`;
    return command(`${verb}-${noun}-${index}`, description, { name: "target", type: "text", required: true });
  });
}
