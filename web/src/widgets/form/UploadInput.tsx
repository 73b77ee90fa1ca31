import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Field, FileRef } from "../../generated/protocol";
import { IconButton } from "../../ui/Button";
import type { ControlProps } from "../../ui/Field";
import { Icon } from "../../ui/Icon";
import "./UploadInput.css";
import { labelOf } from "./values";

interface UploadInputProps {
  field: Field;
  file: FileRef | null;
  control: ControlProps;
  onFile(file: File): Promise<void>;
  onClear(): void;
}

/** The native input lies unseen over the box, so a click, a key and a dropped file all reach it. */
export function UploadInput({ field, file, control, onFile, onClear }: UploadInputProps): JSX.Element {
  const [uploading, setUploading] = useState<string>();
  const isImage = field.type === "image";
  const pick = async (input: HTMLInputElement): Promise<void> => {
    const picked = input.files?.[0];
    if (!picked) return;
    setUploading(picked.name);
    await onFile(picked);
    // Otherwise picking the same file again would raise no event.
    input.value = "";
    setUploading(undefined);
  };
  return (
    <div class="upload" data-filled={file ? true : undefined}>
      <input
        {...control}
        type="file"
        accept={field.mimeTypes?.join(",") || (isImage ? "image/*" : undefined)}
        onChange={(event) => void pick(event.currentTarget)}
      />
      <Icon name={isImage ? "image" : "file"} />
      <span role="status">
        {uploading
          ? `Uploading ${uploading}…`
          : file
            ? `${file.name} · ${describeSize(file.size)}`
            : `Choose or drop ${isImage ? "an image" : "a file"}`}
      </span>
      {file && !uploading && (
        <IconButton size="small" icon="close" label={`Remove the file from ${labelOf(field)}`} onClick={onClear} />
      )}
    </div>
  );
}

export function describeSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} bytes`;
  return bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} KB` : `${Number((bytes / 1024 ** 2).toFixed(1))} MB`;
}
