// Files are fetched with the client's credentials and never linked to, because an embedded chat has no cookie.

import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Api } from "../../client/api";
import type { FileRef } from "../../generated/protocol";
import { useAction } from "../../ui/hooks";
import { Icon } from "../../ui/Icon";
import { useWidgetHost } from "../context";
import { describeSize } from "../form/UploadInput";
import "./Files.css";

/** A `blob:` URL has this page's origin, so only pictures that cannot hold a script get one with their own type. */
const PICTURE = /^image\/(png|jpeg|gif|webp|avif)$/;
const DOWNLOAD_START_MS = 60_000;

async function blobUrl(api: Api, file: FileRef, signal: AbortSignal | null): Promise<string> {
  const content = await (await api.fetch(`/uploads/${encodeURIComponent(file.id)}`, { signal })).blob();
  return URL.createObjectURL(
    new Blob([content], PICTURE.test(content.type) ? content : { type: "application/octet-stream" }),
  );
}

/** The files among a message's attachments or a form's values. */
export function filesAmong(values: unknown): FileRef[] {
  return Object.values(values ?? {}).filter((value): value is FileRef => typeof value?.mimeType === "string");
}

/** Sent files. Pressing one downloads it. */
export function Files({ files }: { files: FileRef[] }): JSX.Element | null {
  if (files.length === 0) return null;
  return (
    <ul class="files" aria-label="Files">
      {files.map((file) => (
        <SentFile key={file.id} file={file} />
      ))}
    </ul>
  );
}

function SentFile({ file }: { file: FileRef }): JSX.Element {
  const { api } = useWidgetHost().client;
  const action = useAction();
  const download = async (): Promise<void> => {
    const href = await blobUrl(api, file, null);
    Object.assign(document.createElement("a"), { href, download: file.name }).click();
    setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_START_MS);
  };
  return (
    <li>
      <button type="button" class="file-chip" title="Download" onClick={() => action.run(download)}>
        <FileFace name={file.name} file={file} error={action.error} />
      </button>
    </li>
  );
}

/** The inside of a `.file-chip`. Without a file or an error, it is still being uploaded. */
export function FileFace({ name, file, error }: { name: string; file?: FileRef; error?: string }): JSX.Element {
  const picture = usePicture(file);
  const [broken, setBroken] = useState(false);
  return (
    <>
      <span class="file-preview">
        {picture && !broken ? (
          <img src={picture} alt="" onError={() => setBroken(true)} />
        ) : (
          <Icon name={error ? "alert" : "file"} />
        )}
      </span>
      <span class="file-words">
        <span class="file-name">{name}</span>
        {error ? <span role="alert">{error}</span> : <span>{file ? describeSize(file.size) : "Uploading…"}</span>}
      </span>
    </>
  );
}

function usePicture(file: FileRef | undefined): string | undefined {
  const { api } = useWidgetHost().client;
  const [url, setUrl] = useState<string>();
  useEffect(() => {
    if (!file || !PICTURE.test(file.mimeType)) return undefined;
    const leaving = new AbortController();
    // Without its picture, the chip still names the file.
    const loading = blobUrl(api, file, leaving.signal).catch(() => undefined);
    void loading.then(setUrl);
    return () => {
      leaving.abort();
      void loading.then((made) => made && URL.revokeObjectURL(made));
    };
  }, [api, file?.id]);
  return url;
}
