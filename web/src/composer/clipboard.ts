import { closeHistory } from "prosemirror-history";
import type { Slice } from "prosemirror-model";
import type { EditorProps, EditorView } from "prosemirror-view";
import { textSlice } from "./source.ts";
import type { ComposerOptions } from "./types.ts";

/** What a composer on this page last copied. Its pills come back if that same text is pasted. */
let copied: { text: string; slice: Slice } | undefined;

function plainText(slice: Slice): string {
  return slice.content.textBetween(0, slice.content.size, "\n");
}

function sliceFor(text: string): Slice {
  return copied?.text === text.replaceAll("\r\n", "\n") ? copied.slice : textSlice(text);
}

/** Pastes and drops text as plain text, and hands files to the app. */
export function clipboardProps({ onFiles }: ComposerOptions): EditorProps {
  const takeFiles = (event: Event, data: DataTransfer): boolean => {
    event.preventDefault();
    // The app may listen for drops around the editor too, and must not get them twice.
    event.stopPropagation();
    onFiles?.([...data.files]);
    return true;
  };

  const paste = (view: EditorView, event: ClipboardEvent): boolean => {
    const data = event.clipboardData;
    if (!data) return false;
    const text = data.getData("text/plain");
    // Office programs add a picture of the text that was copied.
    const richText = text && data.types.includes("text/html");
    if (onFiles && data.files.length > 0 && !richText) return takeFiles(event, data);
    if (!text) return false;
    event.preventDefault();
    view.dispatch(closeHistory(view.state.tr).replaceSelection(sliceFor(text)).scrollIntoView());
    view.dispatch(closeHistory(view.state.tr));
    return true;
  };

  const drop = (_: EditorView, event: DragEvent): boolean => {
    if (!event.dataTransfer?.files.length) return false;
    // Left alone, the browser would leave the page to show the file.
    event.preventDefault();
    return !onFiles || takeFiles(event, event.dataTransfer);
  };

  return {
    handleDOMEvents: { paste, drop },
    clipboardTextParser: textSlice,
    clipboardTextSerializer(slice) {
      copied = { text: plainText(slice), slice };
      return copied.text;
    },
  };
}
