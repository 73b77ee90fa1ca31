import type { ComponentChildren, JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { ConnectionBanner } from "../../chat/ConnectionBanner";
import { questionsOf, schedulesOf } from "../../client/agenda";
import { type Address, entityPath } from "../../client/api";
import type { Client } from "../../client/client";
import type { ConversationList } from "../../client/conversation-list";
import { describeMoment } from "../../client/time";
import type { EntityInfo, InteractionRow, Located, ScheduleRow } from "../../generated/protocol";
import { Button } from "../../ui/Button";
import { useAction, useStore } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { Notice } from "../../ui/Notice";
import { useWidgetHost } from "../../widgets/context";
import { LoneQuestion } from "../../widgets/LoneQuestion";
import { Slot } from "../../widgets/plugins/Slot";
import { nameOf } from "../names";
import { PageHost } from "../PluginPlaces";
import { conversationPath, Link } from "../router";
import "./HomePage.css";

/** What is waiting for the person in all of their conversations, and in those that they cannot read. */
export function HomePage({ client, list }: { client: Client; list: ConversationList }): JSX.Element {
  return (
    <PageHost client={client}>
      <ConnectionBanner live={client.live} />
      <div class="home" role="region" aria-label="Home" tabIndex={0}>
        <div>
          <Questions list={list} />
          <Upcoming />
          <Slot name="home" />
        </div>
      </div>
    </PageHost>
  );
}

interface PartProps {
  title: string;
  error?: string;
  /** `done` takes the focus from a row that is about to go, and announces what happened. */
  children(done: (news: string) => void): ComponentChildren;
}

function Part({ title, error, children }: PartProps): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  const [news, setNews] = useState("");
  const done = (words: string): void => {
    setNews(words);
    heading.current?.focus({ preventScroll: true });
  };
  return (
    <section class="home-part" aria-label={title}>
      <header>
        <h2 ref={heading} tabIndex={-1}>
          {title}
        </h2>
        <p class="home-aside" role="status">
          {news}
        </p>
      </header>
      {error && <Notice tone="danger">This list may be out of date. {error}</Notice>}
      {children(done)}
    </section>
  );
}

function Questions({ list }: { list: ConversationList }): JSX.Element {
  const followed = questionsOf(useWidgetHost().client);
  const { value, error } = useStore(followed);
  return (
    <Part title="Open questions" error={error}>
      {(done) =>
        value?.questions.length === 0 ? (
          <p class="home-empty">Nothing is waiting for your answer.</p>
        ) : (
          <ul class="home-list">
            {value?.questions.map((question) => (
              <li key={question.key} class="home-question">
                <Source question={question} list={list} />
                <LoneQuestion question={question} onClosed={() => followed.reread().then(() => done("Sent."))} />
                <Dismiss question={question} onDismissed={() => followed.reread().then(() => done("Dismissed."))} />
              </li>
            ))}
            {value?.more && (
              <li>
                <Button onClick={followed.showOlder}>Show older</Button>
              </li>
            )}
          </ul>
        )
      }
    </Part>
  );
}

interface DismissProps {
  question: Located<InteractionRow>;
  onDismissed(): Promise<void>;
}

/** A choice of one's own that has no way out would count on Home for ever. */
function Dismiss({ question: { entity, key, value }, onDismissed }: DismissProps): JSX.Element | null {
  const { client, me } = useWidgetHost();
  const action = useAction();
  if (value.block.kind !== "choice" || value.block.scope === "retry" || value.askedBy.id !== me.id) return null;
  const dismiss = (): Promise<void> => client.api.cancelQuestion(entity, key).then(onDismissed);
  return (
    <div>
      <Button size="small" variant="quiet" busy={action.pending} onClick={() => action.run(dismiss)}>
        Dismiss
      </Button>
      {action.error && <Notice tone="danger">{action.error}</Notice>}
    </div>
  );
}

/** Who asked, where and when. The conversation is a link only for someone who can read it. */
function Source({ question, list }: { question: Located<InteractionRow>; list: ConversationList }): JSX.Element {
  const { me } = useWidgetHost();
  const { askedBy, createdAt } = question.value;
  const entity = useEntity(question.entity, list);
  return (
    <p class="home-source home-aside">
      {askedBy.id !== me.id && <strong>From {askedBy.name}</strong>}
      {entity && (
        <Link href={conversationPath(entity.parent ?? question.entity)}>
          {entity.parent ? "A task" : nameOf(entity)}
        </Link>
      )}
      <time dateTime={new Date(createdAt).toISOString()}>{describeMoment(createdAt, me.timeZone)}</time>
    </p>
  );
}

function useEntity(address: Address, list: ConversationList): EntityInfo | undefined {
  const { api } = useWidgetHost().client;
  const loaded = useStore(list.view).entities !== undefined;
  const listed = list.find(address);
  const [read, setRead] = useState<EntityInfo>();
  useEffect(() => {
    // A refusal means that there is nothing to link to.
    if (loaded && !listed) api.entity(address).then(setRead, () => {});
  }, [address, loaded, !listed]);
  return listed ?? read;
}

function Upcoming(): JSX.Element {
  const { client } = useWidgetHost();
  const { value, error } = useStore(schedulesOf(client));
  // A timer without a label is an agent's own business.
  const timers = value?.schedules.filter((timer) => timer.value.label !== undefined);
  return (
    <Part title="Upcoming" error={error}>
      {(done) =>
        timers?.length === 0 ? (
          <p class="home-empty">No reminders or check-ins are coming up.</p>
        ) : (
          <ul class="home-list home-timers">
            {timers?.map((timer) => (
              <TimerRow key={`${timer.entity}/${timer.key}`} timer={timer} onCancelled={done} />
            ))}
          </ul>
        )
      }
    </Part>
  );
}

function TimerRow({
  timer,
  onCancelled,
}: {
  timer: Located<ScheduleRow>;
  onCancelled(news: string): void;
}): JSX.Element {
  const { client, me } = useWidgetHost();
  const { label, dueAt, cron } = timer.value;
  const action = useAction();
  const cancel = async (): Promise<void> => {
    await client.api.call("DELETE", entityPath(timer.entity, "schedules", timer.key));
    await schedulesOf(client).reread();
    onCancelled(`Cancelled: ${label}`);
  };
  return (
    <li>
      <Icon name={cron ? "repeat" : "clock"} />
      <div>
        <p>{label}</p>
        <p class="home-aside">
          {cron && "Repeats. Next: "}
          <time dateTime={new Date(dueAt).toISOString()}>{describeMoment(dueAt, me.timeZone)}</time>
        </p>
        {action.error && <Notice tone="danger">{action.error}</Notice>}
      </div>
      <Button
        size="small"
        variant="quiet"
        aria-label={`Cancel ${label}`}
        busy={action.pending}
        onClick={() => action.run(cancel)}
      >
        Cancel
      </Button>
    </li>
  );
}
