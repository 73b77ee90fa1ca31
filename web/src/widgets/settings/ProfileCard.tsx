import type { JSX } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import { hasStatus } from "../../client/api";
import type { Client } from "../../client/client";
import type { Problem, ProfilePatch } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { Field } from "../../ui/Field";
import { useAction, useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import { StatusLine } from "./StatusLine";

/** The signed-in person's display name and time zone. */
export function ProfileCard({ client }: { client: Client }): JSX.Element {
  const me = useStore(client.me);
  const action = useAction();
  const zonesId = useId();
  const zones = useMemo(() => Intl.supportedValuesOf("timeZone"), []);
  const [edits, setEdits] = useState<ProfilePatch>({});
  const [problems, setProblems] = useState<Problem[]>([]);
  const [saved, setSaved] = useState(false);

  const save = async (form: HTMLFormElement): Promise<void> => {
    try {
      await client.api.updateMe(edits);
    } catch (error) {
      if (!hasStatus(error, 422) || error.details.length === 0) throw error;
      setProblems(error.details);
      return form.querySelector<HTMLElement>(`[data-path="${error.details[0]!.path}"]`)?.focus();
    }
    await client.rereadMe();
    setEdits({});
    setSaved(true);
  };
  const field = (key: "name" | "timeZone", label: string, help?: string): JSX.Element => (
    <Field label={label} help={help} error={problems.find(({ path }) => path === `/${key}`)?.message}>
      {(control) => (
        <input
          {...control}
          class="input"
          autocomplete="off"
          data-path={`/${key}`}
          list={key === "timeZone" ? zonesId : undefined}
          value={edits[key] ?? me[key]}
          onInput={({ currentTarget: { value } }) => {
            setEdits((all) => ({ ...all, [key]: value }));
            setProblems([]);
            setSaved(false);
          }}
        />
      )}
    </Field>
  );
  return (
    <div class="card settings-card" role="group" aria-label="Profile">
      <h2 class="card-title">Profile</h2>
      <form
        class="settings-form"
        noValidate
        onSubmit={(event) => {
          event.preventDefault();
          void action.run(() => save(event.currentTarget));
        }}
      >
        {field("name", "Display name")}
        {field("timeZone", "Time zone", "A city or a zone, such as Lisbon or America/New_York. Reminders follow it.")}
        <datalist id={zonesId}>
          {zones.map((zone) => (
            <option key={zone} value={zone} />
          ))}
        </datalist>
        {action.error && <Notice tone="danger">{action.error}</Notice>}
        <div class="card-actions">
          <Button type="submit" variant="primary" busy={action.pending}>
            Save
          </Button>
        </div>
        <StatusLine status={saved ? { level: "ok", message: "Saved." } : undefined} />
      </form>
    </div>
  );
}
