import { useEffect, useState } from "preact/hooks";
import { mayAnswer } from "../client/roles";
import { tabStorage } from "../client/storage";
import { describeMoment } from "../client/time";
import type { InteractionRow, Person, Principal, Role } from "../generated/protocol";
import { useWidgetHost } from "./context";
import type { WidgetProps } from "./registry";

type QuestionProps = Pick<WidgetProps, "interaction" | "streaming"> & { segment: { key?: string } };

export interface Question {
  /** Whether the person can fill it in. That includes a question whose reply is still arriving. */
  editable: boolean;
  /** The key to answer it under, once it can be answered. */
  key?: string;
  /** A few words on whom it is for and until when, or on how it was closed. */
  remark?: string;
}

/** Where a widget that can be answered stands. */
export function useQuestion({ segment, interaction, streaming }: QuestionProps): Question {
  const { me } = useWidgetHost();
  if (streaming) return { editable: true };
  if (!interaction) return { editable: false, remark: "Not asked, because the reply was cut short" };
  if (interaction.status !== "open") return { editable: false, remark: remarkOn(interaction, me) };
  const { audience, expiresAt } = interaction;
  const editable = mayAnswer(me, audience);
  const onlyMine = !audience.room && audience.role === undefined && audience.people.length === 1;
  const remarks = [
    editable ? !onlyMine && `Asked of ${askedOf(interaction, me)}` : `Waiting for ${askedOf(interaction, me)}`,
    expiresAt !== undefined && `Expires: ${describeMoment(expiresAt, me.timeZone)}`,
  ];
  return {
    editable,
    key: editable ? segment.key : undefined,
    remark: remarks.filter(Boolean).join(" · ") || undefined,
  };
}

function remarkOn({ status, answer }: InteractionRow, me: Principal): string | undefined {
  if (status === "answered") return answer && answer.by.id !== me.id ? `Answered by ${answer.by.name}` : undefined;
  return status === "expired" ? "Expired" : "Cancelled";
}

const ROLE_HOLDERS: Record<Role, string> = {
  guest: "any member",
  member: "any member",
  admin: "any admin",
  owner: "the owner",
};

function askedOf({ audience, askedOf: named, askedBy }: InteractionRow, me: Principal): string {
  if (audience.room) return "everyone here";
  const nameOf = ({ id, name }: Person): string => (id === me.id ? "you" : name);
  const people = (named ?? (audience.role ? [] : [askedBy])).filter(({ id }) => id !== audience.except).map(nameOf);
  if (!audience.role) return people.join(" or ");
  return [...people, ROLE_HOLDERS[audience.role] + (audience.except ? ` but ${nameOf(askedBy)}` : "")].join(" or ");
}

/** State that outlives its component and a reload, until its question closes. Never put a secret in it. */
export function useDraft<T>(draftKey: string, question: Question, empty: T): [T, (change: (draft: T) => T) => void] {
  const key = `draft:${draftKey}`;
  const [draft, setDraft] = useState(() => tabStorage.get<T>(key) ?? empty);
  useEffect(() => {
    if (!question.editable) tabStorage.remove(key);
  }, [key, question.editable]);
  const update = (change: (draft: T) => T): void => {
    // An upload can finish after its component is gone, so the stored draft is the one to build on.
    const changed = change(tabStorage.get<T>(key) ?? draft);
    tabStorage.set(key, changed);
    setDraft(changed);
  };
  return [draft, update];
}
