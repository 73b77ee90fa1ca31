// The edits that the composer makes, and the state that they act on. Nothing here needs a DOM.

import { baseKeymap, chainCommands, splitBlock } from "prosemirror-commands";
import { closeHistory, history, redo, undo } from "prosemirror-history";
import { keymap } from "prosemirror-keymap";
import { type Node, Slice } from "prosemirror-model";
import { type Command, EditorState, Plugin, PluginKey, Selection, TextSelection, type Transaction } from "prosemirror-state";
import { type Catalog, catalogPlugin } from "./catalog.ts";
import type { Target } from "./cursor.ts";
import { highlightPlugin } from "./highlight.ts";
import { isPill } from "./schema.ts";
import { Source, textSlice } from "./source.ts";

/** True from a pick that added a space until the next edit or move. That space belongs to the pick. */
const spaceAdded = new PluginKey<boolean>("spaceAdded");

export function createState(doc: Node, catalog: Catalog): EditorState {
  return EditorState.create({
    doc,
    selection: Selection.atEnd(doc),
    plugins: [
      catalogPlugin(catalog),
      highlightPlugin(),
      history(),
      new Plugin<boolean>({
        key: spaceAdded,
        state: {
          init: () => false,
          apply: (tr, added, before) =>
            tr.getMeta(spaceAdded) ?? (added && !tr.docChanged && tr.selection.eq(before.selection)),
        },
        props: { handleTextInput: (view, from, to, text) => typeText(from, to, text)(view.state, view.dispatch) },
      }),
      keymap({
        "Mod-z": undo,
        "Shift-Mod-z": redo,
        "Mod-y": redo,
        Enter: newLine,
        "Shift-Enter": newLine,
        "Alt-Enter": newLine,
        Backspace: deletePill,
      }),
      keymap(baseKeymap),
    ],
  });
}

export const newLine: Command = chainCommands(splitBlock, (state, dispatch) => {
  dispatch?.(insertText(state, "\n"));
  return true;
});

export function insertText(state: EditorState, text: string): Transaction {
  return state.tr.replaceSelection(textSlice(text)).scrollIntoView();
}

/** Takes over the typing that the browser would get wrong. */
function typeText(from: number, to: number, text: string): Command {
  return (state, dispatch) => {
    if (text === " " && from === to && spaceAdded.getState(state)) dispatch?.(state.tr.setMeta(spaceAdded, false));
    else if (/[\r\n]/.test(text)) dispatch?.(state.tr.replace(from, to, textSlice(text)).scrollIntoView());
    else return false;
    return true;
  };
}

export const deletePill: Command = (state, dispatch) => {
  const { empty, head } = state.selection;
  const end = head - (spaceAdded.getState(state) ? 1 : 0);
  if (!empty || !isPill(state.doc.resolve(end).nodeBefore)) return false;
  dispatch?.(closeHistory(state.tr).delete(end - 1, head).scrollIntoView());
  return true;
};

/** Puts a pill or a value in the target's place, and leaves the cursor ready for the next word. */
export function pick(state: EditorState, { from, to }: Target, content: Node): Transaction {
  const tr = closeHistory(state.tr).replaceWith(from, to, content);
  const end = from + content.nodeSize;
  const next = tr.doc.resolve(end).nodeAfter?.text?.charAt(0) ?? "";
  const punctuated = /[.,;:!?]/.test(next);
  if (!punctuated && !/\s/.test(next)) tr.insertText(" ", end).setMeta(spaceAdded, true);
  return tr.setSelection(TextSelection.create(tr.doc, punctuated ? end : end + 1)).scrollIntoView();
}

export function replaceAll(state: EditorState, doc: Node): Transaction {
  const tr = closeHistory(state.tr).replaceWith(0, state.doc.content.size, doc.content);
  return tr.setSelection(Selection.atEnd(tr.doc)).scrollIntoView();
}

/** Puts an unsent message back on lines of its own, and leaves the cursor with what was typed since. */
export function restore(state: EditorState, doc: Node): Transaction {
  const tr = Source.of(state.doc).blank ? replaceAll(state, doc) : state.tr.replace(0, 0, new Slice(doc.content, 0, 0));
  return tr.setMeta("addToHistory", false);
}
