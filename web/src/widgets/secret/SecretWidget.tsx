import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { entityPath } from "../../client/api";
import type { SecretLink } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { useAction } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { useWidgetHost } from "../context";
import "../form/FormWidget.css";
import { useQuestion } from "../question";
import type { WidgetProps } from "../registry";
import { RequestForm, titleOf } from "./RequestForm";

export function SecretWidget(props: WidgetProps<"secret">): JSX.Element {
  const { segment: request, interaction } = props;
  const { editable, key, remark } = useQuestion(props);
  if (editable) return <OpenRequest {...props} answerKey={key} />;
  return (
    <p class="closed-form closed-form-heading">
      <Icon name={interaction?.answer ? "check" : interaction?.status === "cancelled" ? "close" : "clock"} />
      <strong>{titleOf(request)}</strong>
      <span>{remark ?? (request.oauth ? "Connected" : "Saved securely")}</span>
    </p>
  );
}

function OpenRequest({ segment: request, answerKey }: WidgetProps<"secret"> & { answerKey?: string }): JSX.Element {
  const host = useWidgetHost();
  const action = useAction();
  const [link, setLink] = useState<string>();

  // A sign-in runs on the server's own page, so it works the same from an embedded chat, which has no cookie.
  const connect = async (key: string): Promise<void> => {
    // Opened before the request is made, because a browser allows that only during the click.
    const tab = open("", "_blank");
    if (tab) tab.opener = null;
    try {
      const path = entityPath(host.address, "interactions", key, "link");
      const { url } = await host.client.api.call<SecretLink>("POST", path);
      setLink(url);
      // The desktop app gives no tab, and opens the address in the system's browser.
      if (tab) tab.location.replace(url);
      else open(url, "_blank", "noopener");
    } catch (error) {
      tab?.close();
      throw error;
    }
  };
  const submit = (key: string) => (values: Record<string, string>) =>
    request.oauth ? connect(key) : host.submit(key, { values });
  const cancel = (
    <Button variant="quiet" disabled={!answerKey} onClick={() => answerKey && action.run(() => host.cancel(answerKey))}>
      Cancel
    </Button>
  );
  return (
    <RequestForm request={request} action={action} onSubmit={answerKey ? submit(answerKey) : undefined} actions={cancel}>
      {link && (
        <p class="secret-terms" role="status">
          Finish in the new tab. If none opened,{" "}
          <a href={link} target="_blank" rel="noreferrer">
            open the sign-in page
          </a>
          .
        </p>
      )}
    </RequestForm>
  );
}
