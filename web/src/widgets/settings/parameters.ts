// Between a plugin's parameters and what its card's controls hold. A card keeps only what the owner has changed, so
// everything else follows the server, and saving never undoes a change from another tab.

import type { Field, JsonValue, ParameterInfo, PluginInfo } from "../../generated/protocol";
import { type FieldValue, initialValue, labelOf } from "../form/values";

export type Edits = ReadonlyMap<string, FieldValue>;

/** What a control holds for a saved or preset value. Without one it is empty, unless it can't show a hint. */
export function controlValue(parameter: ParameterInfo, value: JsonValue | undefined, timeZone: string): FieldValue {
  const hintless = parameter.type === "checkbox" || parameter.type === "multiselect";
  return initialValue({ ...parameter, default: value ?? (hintless ? parameter.default : undefined) }, timeZone);
}

/** The parameter as a field whose hints say what is in force while its control is empty. */
export function describedField(parameter: ParameterInfo, plugin: PluginInfo, edits: Edits): Field {
  const moved = edits.has(parameter.name) ? undefined : movedUrl(parameter, plugin, edits);
  const remark =
    (parameter.withheld && !parameter.source) || (moved && parameter.source === "saved")
      ? "The saved one is for another address, and won’t be sent to this one."
      : parameter.source === "environment" && parameter.type === "checkbox"
        ? `Set by ${parameter.variable}.`
        : undefined;
  return {
    ...parameter,
    label: labelOf(parameter),
    placeholder: (!moved && hint(parameter)) || parameter.placeholder,
    help: [remark, parameter.help].filter(Boolean).join(" "),
  };
}

function hint({ type, source, variable, default: fallback, options }: ParameterInfo): string | undefined {
  if (source === "environment") return `From ${variable}`;
  if (type === "secret") return source === "saved" ? "Saved. Type to replace it" : undefined;
  if (typeof fallback !== "string" && typeof fallback !== "number") return undefined;
  return `Default: ${options?.find(({ value }) => value === fallback)?.label ?? fallback}`;
}

/** The URL parameter whose unsaved value takes a secret to another origin. The server does the enforcing. */
function movedUrl(secret: ParameterInfo, plugin: PluginInfo, edits: Edits): string | undefined {
  return secret.boundTo?.find((name) => {
    const fallback = plugin.parameters.find((each) => each.name === name)?.default;
    const before = plugin.config[name] ?? fallback;
    return edits.has(name) && before !== undefined && originOf(edits.get(name) || fallback) !== originOf(before);
  });
}

function originOf(url: unknown): string | undefined {
  return typeof url === "string" && URL.canParse(url) ? new URL(url).origin : undefined;
}
