import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { EmptyState } from "../ui/EmptyState";
import { Field } from "../ui/Field";
import { useAction } from "../ui/hooks";
import "./SignedOut.css";

export function SignedOut({
  problem,
  onSignIn,
}: {
  problem?: string;
  onSignIn(pasted: string): Promise<void>;
}): JSX.Element {
  const [pasted, setPasted] = useState("");
  const action = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    void action.run(() => onSignIn(pasted));
  };
  return (
    <EmptyState
      level={1}
      title="Sign in to Antiphon"
      description="Open your sign-in link, or paste it here. Antiphon prints the owner’s when it starts, and the owner can make one for you."
    >
      <form class="sign-in" onSubmit={submit}>
        <Card>
          <Field label="Sign-in link or token" error={problem}>
            {(control) => (
              <input
                {...control}
                class="input"
                type="password"
                autocomplete="off"
                required
                value={pasted}
                onInput={(event) => setPasted(event.currentTarget.value)}
              />
            )}
          </Field>
          <Button type="submit" variant="primary" busy={action.pending}>
            Sign in
          </Button>
        </Card>
      </form>
      {location.pathname === "/settings/mcp" && new URLSearchParams(location.search).has("state") && (
        // The desktop app sends an MCP sign-in to this browser, which may have no session to finish it with.
        <p>
          Began this in the desktop app? <a href={`antiphon://mcp-sign-in${location.search}`}>Finish it there</a>.
        </p>
      )}
    </EmptyState>
  );
}
