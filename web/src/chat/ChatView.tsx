import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Address } from "../client/api";
import { Attachments, type Message } from "../client/attachments";
import type { Client } from "../client/client";
import { Conversation } from "../client/conversation";
import { completions } from "../client/plugins";
import { findReferences, warmReferences } from "../client/references";
import { hasRole } from "../client/roles";
import { timelineOf, titleOf } from "../client/timeline";
import type { Composer } from "../composer";
import type { ChoiceOption, ComposerInput, EntityTypeInfo, Reference } from "../generated/protocol";
import { Button } from "../ui/Button";
import { deferred } from "../ui/deferred";
import { EmptyState } from "../ui/EmptyState";
import { useAction, useLasting, useStable, useStore } from "../ui/hooks";
import { Notice } from "../ui/Notice";
import { WidgetContext, type WidgetHost } from "../widgets/context";
import "./ChatView.css";
import { ComposerBox } from "./ComposerBox";
import { ConnectionBanner } from "./ConnectionBanner";
import { Timeline, type TimelineHandle } from "./Timeline";
import { Welcome } from "./Welcome";

/** Text to send at once, or else to put in the composer. */
export interface Opening {
  text: string;
  send: boolean;
}

export interface ChatViewProps {
  client: Client;
  /** Give the view a `key`, so that another address makes another view. */
  address: Address;
  /** The conversation does not exist yet. Its first message creates it. */
  isNew?: boolean;
  /** What the browser keeps its draft under. The default is the address. */
  draftKey?: string;
  /** Describes an empty conversation, and gives its commands until it exists. */
  entityType?: EntityTypeInfo;
  /** Shown where the conversation has been deleted. */
  missingExtra?: ComponentChildren;
  /** Drawn after the view. Its widgets act on this conversation. */
  aside?: ComponentChildren;
  /** Asked once, when the view opens. */
  opening?(): Opening | undefined;
  autoFocus?: boolean;
  /** Gives the function that opens an in-app path or view id, if there is such a place. */
  opener?(target: string): (() => void) | undefined;
  /** A new conversation has its first message. */
  onStarted?(): void;
  onTitle?(title: string | undefined): void;
  /** The newest finished reply on show began at this time. */
  onReply?(createdAt: number): void;
}

const RECALLED_MESSAGES = 100;

const QueueList = deferred(async () => (await import("./queue/QueueList")).QueueList);
const ContextDrawer = deferred(async () => (await import("./ContextDrawer")).ContextDrawer);

/** One conversation: its timeline, its queue and its composer. It needs nothing from the page around it. */
export function ChatView(props: ChatViewProps): JSX.Element {
  const { client, address, entityType, draftKey = address } = props;
  const conversation = useMemo(() => new Conversation(client, address, { isNew: props.isNew }), [client, address]);
  useLayoutEffect(() => () => conversation.close(), [conversation]);
  const { phase, state, outgoing, error } = useStore(conversation.view);
  const me = useStore(client.me);
  const composer = useRef<Composer | undefined>(undefined);
  const attachments = useMemo(() => new Attachments(client.api, draftKey), [client, draftKey]);
  const scroller = useRef<TimelineHandle>(null);
  const action = useAction();

  const { rows } = state;
  const timeline = useMemo(
    () => timelineOf(rows.inbox, rows.message, state.older?.order),
    [rows.inbox, rows.message, state.older],
  );
  const busy = timeline.running || rows.activity.size > 0;
  // A quick command is over before a Stop button could be of use.
  const stoppable = useLasting(busy, 200);
  const slowToLoad = useLasting(phase === "loading", 400);
  const commands = useMemo(() => {
    const all =
      phase === "ready" ? [...rows.slash_command.values()].map((row) => row.value) : entityType?.slashCommands;
    return (all ?? []).filter((command) => hasRole(me, command.role));
  }, [phase, rows.slash_command, entityType, me]);

  const title = titleOf(rows);
  const lastReply = timeline.entries.findLast(
    ({ side, row }) => side === "agent" && row.value.status !== "streaming",
  )?.row;
  const started = phase !== "new" || outgoing.length > 0;
  useLayoutEffect(() => props.onTitle?.(title), [title]);
  useLayoutEffect(() => lastReply && props.onReply?.(lastReply.value.createdAt), [lastReply]);
  useLayoutEffect(() => {
    if (props.isNew && started) props.onStarted?.();
  }, [props.isNew, started]);

  const send = useStable((payload: ComposerInput): void => {
    conversation.send(payload, busy ? "queued" : "immediate");
    scroller.current?.showLatest();
  });
  const opener = useStable((target: string) => props.opener?.(target));
  // For when the control that had the focus is gone. On a touch screen this would raise the keyboard.
  const refocus = (): void => void (matchMedia("(pointer: coarse)").matches || composer.current?.focus());
  const host = useMemo<WidgetHost>(() => {
    return {
      client,
      me,
      address,
      send: (source) => send({ source }),
      navigate: (target) => opener(target)?.(),
      canNavigate: (target) => opener(target) !== undefined,
      prefill(text) {
        composer.current?.setText(text);
        composer.current?.focus();
      },
      async submit(key, submission) {
        await conversation.answer(key, submission);
        scroller.current?.showLatest();
        refocus();
      },
      cancel: (key) => conversation.cancelQuestion(key).then(refocus),
      dismiss({ key, payload }, text) {
        client.outbox.discard(key);
        if (text === undefined) return refocus();
        attachments.restore((payload as Message).attachments ?? []);
        host.prefill(text);
      },
    };
  }, [conversation, me]);

  useLayoutEffect(() => {
    const opening = props.opening?.();
    if (opening) host[opening.send ? "send" : "prefill"](opening.text);
  }, []);

  const complete = async (
    command: string,
    argument: string,
    prefix: string,
    signal: AbortSignal,
  ): Promise<ChoiceOption[]> => {
    const declared = commands.find(({ name }) => name === command)?.arguments.find(({ name }) => name === argument);
    return declared?.completes ? completions(client, address, { command, argument, prefix }, signal) : [];
  };
  const references = (query: string, signal: AbortSignal): Promise<Reference[]> =>
    findReferences(client.api, address, query, signal);
  // The list stays once it has been shown, to say what became of its last message.
  const hasQueued = useRef(false);
  hasQueued.current ||= timeline.queued.length > 0;
  const history = (): ComposerInput[] =>
    timeline.entries
      .flatMap((entry) =>
        entry.side === "person" && entry.row.value.type === "composer_input" ? [entry.row.value.payload] : [],
      )
      .slice(-RECALLED_MESSAGES) as ComposerInput[];

  const isEmpty = timeline.entries.length + timeline.waiting.length + outgoing.length === 0 && !busy && !state.older;
  const gone = phase === "missing";
  return (
    <WidgetContext.Provider value={host}>
      <div class="chat">
        <ConnectionBanner live={client.live} />
        {phase === "failed" ? (
          <EmptyState title="This conversation didn’t load" description={error}>
            <Button onClick={conversation.sync}>Try again</Button>
          </EmptyState>
        ) : gone && isEmpty ? (
          <EmptyState title="This conversation isn’t here" description="It was deleted, or the link is wrong.">
            {props.missingExtra}
          </EmptyState>
        ) : phase === "loading" ? (
          <p class="chat-loading" role="status">
            {slowToLoad && "Loading…"}
          </p>
        ) : isEmpty ? (
          <Welcome description={entityType?.description} commands={commands} />
        ) : (
          <Timeline
            handle={scroller}
            conversation={conversation}
            state={state}
            timeline={timeline}
            outgoing={outgoing}
            busy={busy}
          />
        )}
        {!gone && (
          <div class="chat-foot">
            {action.error && <Notice tone="danger">{action.error}</Notice>}
            {rows.manifest.size > 0 && (
              <ContextDrawer
                conversation={conversation}
                manifests={rows.manifest}
                replies={rows.message}
                onEmptied={refocus}
              />
            )}
            {hasQueued.current && (
              <QueueList
                conversation={conversation}
                rows={timeline.queued}
                busy={busy}
                completers={{ commands, references, completeArgument: complete }}
                onFocusLost={refocus}
              />
            )}
            <ComposerBox
              handle={composer}
              draftKey={draftKey}
              attachments={attachments}
              commands={commands}
              history={history}
              completeArgument={complete}
              references={references}
              autoFocus={props.autoFocus}
              onEdit={() => warmReferences(client, address)}
              onSend={send}
              onStop={stoppable ? () => action.run(() => conversation.interrupt()) : undefined}
            />
          </div>
        )}
      </div>
      {props.aside}
    </WidgetContext.Provider>
  );
}
