import { sourceOf } from "../../client/timeline";
import type { MessageRow } from "../../generated/protocol";
import { lex, wordsOf } from "../markdown/lex";

/** The start of a reply as words with no marks, for a preview or a screen reader. */
export function wordsOfReply({ segments, error }: MessageRow, length: number): string {
  const words = segments.map((segment) => {
    if (segment.kind === "form") return segment.title ?? "";
    const start = sourceOf([segment]).slice(0, length);
    const isPlain = segment.kind === "plugin" || (segment.kind === "text" && segment.plain);
    return isPlain ? start : wordsOf(lex(start).blocks);
  });
  return error ?? (words.join(" ").trim().slice(0, length) || "New reply");
}
