import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { toolGrantsOf } from "../../client/agenda";
import { describeMoment } from "../../client/time";
import { Button } from "../../ui/Button";
import { Card } from "../../ui/Card";
import { useAction, useStore } from "../../ui/hooks";
import { Notice } from "../../ui/Notice";
import "./Permissions.css";
import type { SectionProps } from "./sections";

/** The tools that this person always allows. */
export function Permissions({ client, me }: SectionProps): JSX.Element {
  const followed = toolGrantsOf(client);
  const { value, error } = useStore(followed);
  const action = useAction();
  const body = useRef<HTMLDivElement>(null);
  const revoke = async (id: string): Promise<void> => {
    await client.api.call("DELETE", `/grants/${id}`);
    await followed.reread();
    body.current?.focus();
  };
  return (
    <Card title="Permissions" description="The tools that you always allow. Revoke one, and it asks you again.">
      <div ref={body} class="tool-grants" tabIndex={-1}>
        {value?.grants.length === 0 && <p class="card-description">You have no standing permissions.</p>}
        <ul>
          {value?.grants.map(({ id, tool, agent, createdAt }) => (
            <li key={id}>
              <div>
                <code>{tool}</code>
                <p>
                  For {agent} · {describeMoment(createdAt, me.timeZone)}
                </p>
              </div>
              <Button
                size="small"
                aria-label={`Revoke ${tool} for ${agent}`}
                onClick={() => action.run(() => revoke(id))}
              >
                Revoke
              </Button>
            </li>
          ))}
        </ul>
      </div>
      {(action.error ?? error) && <Notice tone="danger">{action.error ?? error}</Notice>}
    </Card>
  );
}
