import { useEffect, useState } from "preact/hooks";
import { mayAnswer } from "../client/roles";
import { tabStorage } from "../client/storage";
import type { InteractionRow, Principal } from "../generated/protocol";
import { useWidgetHost } from "./context";
import type { WidgetProps } from "./registry";

type QuestionProps = Pick<WidgetProps, "interaction" | "streaming"> & { segment: { key?: string } };

export interface Question {
  /** Whether the person can fill it in. That includes a question whose reply is still arriving. */
  editable: boolean;
  /** The key to answer it under, once it can be answered. */
  key?: string;
  /** A few words on why it cannot be answered, or on who did. */
  remark?: string;
}

/** Where a widget that can be answered stands. */
export function useQuestion({ segment, interaction, streaming }: QuestionProps): Question {
  const { me } = useWidgetHost();
  if (streaming) return { editable: true };
  if (!interaction) return { editable: false, remark: "Not asked, because the reply was cut short" };
  if (interaction.status === "open" && mayAnswer(me, interaction.audience)) return { editable: true, key: segment.key };
  return { editable: false, remark: remarkOn(interaction, me) };
}

function remarkOn({ status, answer }: InteractionRow, me: Principal): string | undefined {
  if (status === "answered") return answer && answer.by.id !== me.id ? `Answered by ${answer.by.name}` : undefined;
  return { open: "Waiting for someone else to answer", cancelled: "Cancelled", expired: "Expired" }[status];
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
