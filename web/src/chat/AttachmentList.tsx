import type { JSX } from "preact";
import type { Attachment } from "../client/attachments";
import { IconButton } from "../ui/Button";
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

export function AttachButton({ onFiles }: { onFiles(files: Iterable<File>): void }): JSX.Element {
  const pick = (): void => {
    const input = Object.assign(document.createElement("input"), { type: "file", multiple: true });
    input.addEventListener("change", () => onFiles(input.files ?? []));
    input.click();
  };
  return <IconButton icon="clip" label="Attach files" onClick={pick} />;
}
