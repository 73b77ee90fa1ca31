import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { hasStatus } from "../../client/api";
import type { Client } from "../../client/client";
import { testPlugin, updatePlugin } from "../../client/plugins";
import type { JsonValue, ParameterInfo, PluginInfo, PluginStatus, Preset } from "../../generated/protocol";
import { Button, IconButton } from "../../ui/Button";
import { useAction, useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { FieldInput } from "../form/FieldInput";
import { type FieldValue, labelOf, sortProblems, submittedValues, unreadableInputs } from "../form/values";
import { controlValue, describedField, type Edits } from "./parameters";
import { StatusLine } from "./StatusLine";

/** A plugin's presets, parameters and buttons. What is typed here is kept only in memory, since it may be a secret. */
export function PluginForm({ client, plugin }: { client: Client; plugin: PluginInfo }): JSX.Element | null {
  const { id, parameters } = plugin;
  const { timeZone } = useStore(client.me);
  const form = useRef<HTMLFormElement>(null);
  const action = useAction();
  const [edits, setEdits] = useState<Edits>(new Map());
  const [errors, setErrors] = useState<ReadonlyMap<string, string>>(new Map());
  const [outcome, setOutcome] = useState<PluginStatus>();
  const [focus, setFocus] = useState<{ selector: string }>();
  useLayoutEffect(() => {
    const control = focus && form.current?.querySelector<HTMLElement>(focus.selector);
    control?.closest("details")?.setAttribute("open", "");
    control?.focus();
  }, [focus]);
  if (parameters.length === 0 && !plugin.testable) return null;

  const saved = (parameter: ParameterInfo): FieldValue =>
    controlValue(parameter, plugin.config[parameter.name], timeZone);
  const valueOf = (parameter: ParameterInfo): FieldValue => edits.get(parameter.name) ?? saved(parameter);
  const edit = (changes: [ParameterInfo, FieldValue][]): void => {
    const names = new Set(changes.map(([{ name }]) => name));
    // An emptied secret field leaves the saved secret as it is.
    const real = changes.filter(([parameter, value]) => value !== saved(parameter));
    const entries = real.map(([{ name }, value]) => [name, value] as const);
    setEdits((all) => new Map([...[...all].filter(([name]) => !names.has(name)), ...entries]));
    setErrors((all) => new Map([...all].filter(([name]) => !names.has(name))));
    setOutcome(undefined);
  };
  const presetValues = ({ values }: Preset): [ParameterInfo, FieldValue][] =>
    parameters
      .filter(({ name }) => name in values)
      .map((each) => [each, controlValue(each, values[each.name], timeZone)]);

  const refuse = (problems: Map<string, string>): void => {
    setErrors(problems);
    setFocus({ selector: "[aria-invalid]" });
  };
  const attempt = (work: (config: Record<string, JsonValue>) => Promise<PluginStatus>): Promise<void> =>
    action.run(async () => {
      const unreadable = unreadableInputs(form.current!);
      if (unreadable.size > 0) return refuse(unreadable);
      const edited = parameters.filter(({ name }) => edits.has(name));
      setErrors(new Map());
      let result: PluginStatus | undefined;
      try {
        result = await work(submittedValues(edited, valueOf));
      } catch (error) {
        if (!hasStatus(error, 422) || error.details.length === 0) throw error;
        const { byField, other } = sortProblems(parameters, error.details, "/config/");
        refuse(byField);
        if (other.length > 0) throw new Error(other.join("\n"), { cause: error });
      } finally {
        setOutcome(result);
      }
    });

  const firstSetUp = !plugin.enabled && !plugin.configured;
  const save = async (config: Record<string, JsonValue>): Promise<PluginStatus> => {
    await updatePlugin(client, id, { config, enabled: firstSetUp || undefined });
    // Whatever was typed while it was saving is still to be saved.
    setEdits((all) => new Map([...all].filter(([name, value]) => edits.get(name) !== value)));
    return { level: "ok", message: "Saved." };
  };
  const test = async (config: Record<string, JsonValue>): Promise<PluginStatus> => {
    setOutcome({ level: "info", message: "Testing…" });
    const { ok, message } = await testPlugin(client, id, { config });
    return { level: ok ? "ok" : "error", message: ok && edits.size > 0 ? `${message} Not saved yet.` : message };
  };
  const clear = (parameter: ParameterInfo) => async (): Promise<PluginStatus> => {
    await updatePlugin(client, id, { config: { [parameter.name]: null } });
    edit([[parameter, saved(parameter)]]);
    setFocus({ selector: `[data-parameter="${CSS.escape(parameter.name)}"] :is(input, select, textarea)` });
    return { level: "ok", message: `${labelOf(parameter)} is cleared.` };
  };

  const row = (parameter: ParameterInfo): JSX.Element => (
    <div key={parameter.name} class="parameter" data-parameter={parameter.name}>
      <FieldInput
        field={describedField(parameter, plugin, edits)}
        value={valueOf(parameter)}
        error={errors.get(parameter.name)}
        timeZone={timeZone}
        onChange={(value) => edit([[parameter, value]])}
        onFile={() => Promise.reject(new Error("A parameter is never an upload."))}
      />
      {(parameter.source === "saved" || parameter.withheld) && (
        <IconButton
          size="small"
          icon="trash"
          label={`Clear ${labelOf(parameter)}`}
          onClick={() => attempt(clear(parameter))}
        />
      )}
    </div>
  );
  const advanced = parameters.filter((parameter) => parameter.advanced);
  return (
    <form
      ref={form}
      class="settings-form"
      noValidate
      onSubmit={(event) => {
        event.preventDefault();
        void attempt(save);
      }}
    >
      {plugin.presets.length > 0 && (
        <div class="presets" role="group" aria-label="Presets">
          {plugin.presets.map((preset) => (
            <Button key={preset.label} size="small" onClick={() => edit(presetValues(preset))}>
              {preset.label}
            </Button>
          ))}
        </div>
      )}
      {parameters.filter((parameter) => !parameter.advanced).map(row)}
      {advanced.length > 0 && (
        <details class="settings-more">
          <summary>More settings</summary>
          <div class="settings-form">{advanced.map(row)}</div>
        </details>
      )}
      {action.error && <Notice tone="danger">{action.error}</Notice>}
      <div class="card-actions">
        {parameters.length > 0 && (
          <Button type="submit" variant="primary" busy={action.pending}>
            {firstSetUp ? "Save and turn on" : "Save"}
          </Button>
        )}
        {plugin.testable && (
          <Button busy={action.pending} onClick={() => attempt(test)}>
            Test connection
          </Button>
        )}
      </div>
      <StatusLine status={outcome} />
    </form>
  );
}
