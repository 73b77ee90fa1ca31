import type { JSX, RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import type { Attachment } from "../client/attachments";
import { IconButton } from "../ui/Button";
import { useStable } from "../ui/hooks";
import { FileFace } from "../widgets/files/Files";

/** The files that the next message will carry. */
export function AttachmentList({
  items,
  onRemove,
}: {
  items: Attachment[];
  onRemove(key: string): void;
}): JSX.Element | null {
  if (items.length === 0) return null;
  return (
    <ul class="files" aria-label="Attachments">
      {items.map(({ key, ...face }) => (
        <li key={key} class="file-chip">
          <FileFace {...face} />
          <IconButton size="small" icon="close" label={`Remove ${face.name}`} onClick={() => onRemove(key)} />
        </li>
      ))}
    </ul>
  );
}

/** Takes files that are dropped anywhere on the chat around `inside`. Left alone, the browser would leave the page for them. */
export function useDroppedFiles(inside: RefObject<HTMLElement | null>, onFiles: (files: Iterable<File>) => void): void {
  const take = useStable((event: DragEvent): void => {
    // A form's upload field takes its own.
    if (!event.dataTransfer?.types.includes("Files") || (event.target as Element).matches("[type=file]")) return;
    event.preventDefault();
    if (event.type === "drop") onFiles(event.dataTransfer.files);
  });
  useLayoutEffect(() => {
    const leaving = new AbortController();
    const chat = inside.current?.closest<HTMLElement>(".chat");
    for (const type of ["dragover", "drop"] as const) chat?.addEventListener(type, take, { signal: leaving.signal });
    return () => leaving.abort();
  }, []);
}

export function AttachButton({ onFiles }: { onFiles(files: Iterable<File>): void }): JSX.Element {
  const pick = (): void => {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    input.addEventListener("change", () => onFiles(input.files ?? []));
    input.click();
  };
  return <IconButton icon="clip" label="Attach files" onClick={pick} />;
}
