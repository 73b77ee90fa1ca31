import type { JSX } from "preact";
import { questionsOf } from "../../client/agenda";
import type { Client } from "../../client/client";
import { useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { currentPath, Link } from "../router";
import "./HomeLink.css";

/** Leads to Home, and counts the open questions there. */
export function HomeLink({ client, onFollow }: { client: Client; onFollow?(): void }): JSX.Element {
  const { value } = useStore(questionsOf(client));
  const count = value?.questions.length ?? 0;
  return (
    <Link href="/home" current={useStore(currentPath) === "/home"} onFollow={onFollow}>
      <Icon name="home" />
      Home
      {count > 0 && (
        <span class="home-count">
          {count}
          {value?.more && "+"}
          <span class="visually-hidden"> open {count === 1 ? "question" : "questions"}</span>
        </span>
      )}
    </Link>
  );
}
