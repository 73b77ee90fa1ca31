import type { JSX } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { messageOf } from "../client/api";
import { Button } from "../ui/Button";
import { EmptyState } from "../ui/EmptyState";
import { useStore } from "../ui/hooks";
import { Join } from "./Join";
import type { Session } from "./session";
import { Shell } from "./Shell";
import { SignedOut } from "./SignedOut";

export function App({ session }: { session: Session }): JSX.Element {
  const state = useStore(session.state);
  const [crash] = useErrorBoundary(reportError);
  const invite = useStore(session.invite);
  if (invite && !crash) {
    return (
      <main>
        <Join
          welcome={invite.welcome}
          current={state.status === "signed-in" ? state.client.me.value.name : undefined}
          onJoin={(name) => session.join(name)}
          onDecline={() => session.invite.set(undefined)}
        />
      </main>
    );
  }
  if (state.status === "signed-in" && !crash) {
    return <Shell key={state.client.me.value.id} client={state.client} onSignOut={() => session.signOut()} />;
  }
  return (
    <main>
      {crash && (
        <EmptyState level={1} title="Something went wrong" description={messageOf(crash)}>
          <Button onClick={() => location.reload()}>Reload</Button>
        </EmptyState>
      )}
      {state.status === "signed-out" && (
        <SignedOut problem={state.problem} onSignIn={(pasted) => session.signIn(pasted)} />
      )}
      {state.status === "unreachable" && (
        <EmptyState
          level={1}
          title="The server can’t be reached"
          description="This page will carry on as soon as it is back."
        />
      )}
    </main>
  );
}
