// Left to replace a selection, Chromium keeps the look of a highlight in it as an inline style, which the page's
// content security policy refuses. So the editor makes those edits itself.

import { TextSelection } from "prosemirror-state";
import type { EditorView } from "prosemirror-view";
import { insertText } from "./editing.ts";

/** Takes `beforeinput` for text that replaces other text, and for a tab, which Chromium would also style. */
export function replaceSelected(view: EditorView, event: InputEvent): boolean {
  const replaces = event.inputType === "insertText" || event.inputType === "insertReplacementText";
  const text = event.data ?? event.dataTransfer?.getData("text/plain");
  const [range] = event.getTargetRanges();
  if (!replaces || !text || !event.cancelable || view.composing || !range) return false;
  if (range.collapsed && !text.includes("\t")) return false;
  event.preventDefault();
  const { state } = view;
  const at = (node: Node, offset: number) => state.doc.resolve(view.posAtDOM(node, offset));
  const selection = TextSelection.between(at(range.startContainer, range.startOffset), at(range.endContainer, range.endOffset));
  view.dispatch(state.tr.setSelection(selection));
  view.dispatch(insertText(view.state, text));
  return true;
}

/** Takes `compositionstart`. A composition cannot be taken over, so it is given nothing to replace. */
export function clearSelected(view: EditorView): boolean {
  if (!view.state.selection.empty) view.dispatch(view.state.tr.deleteSelection());
  return false;
}
