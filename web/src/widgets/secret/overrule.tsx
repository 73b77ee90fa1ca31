import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { secretRefusalOf } from "../../client/secrets";
import type { Submission } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { useWidgetHost } from "../context";

export interface Overrulable {
  /** Answers as the host does. */
  submit(key: string, submission: Submission): Promise<void>;
  /** After an answer was refused for looking like a key: a button that calls `again`, which is then let through. */
  offer(again: () => void): JSX.Element | undefined;
}

export function useOverrulableSubmit(): Overrulable {
  const host = useWidgetHost();
  const [refused, setRefused] = useState(false);
  const [next] = useState<Pick<Submission, "allowKey">>({});
  return {
    async submit(key, submission) {
      const { allowKey } = next;
      delete next.allowKey;
      setRefused(false);
      await host.submit(key, { ...submission, allowKey }).catch((error: unknown) => {
        setRefused(secretRefusalOf(error) === "pasted_key");
        throw error;
      });
    },
    offer(again) {
      const overrule = (): void => {
        next.allowKey = true;
        again();
      };
      return refused ? <Button onClick={overrule}>Send anyway</Button> : undefined;
    },
  };
}
