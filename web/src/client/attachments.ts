import type { ComposerInput, FileRef } from "../generated/protocol";
import { type Api, messageOf } from "./api";
import { randomId } from "./id";
import { tabStorage } from "./storage";
import { Store } from "./store";

/** A composer's payload, with the files that go with it. */
export type Message = ComposerInput & { attachments?: FileRef[] };

/** With neither a file nor an error, it is still being uploaded. */
export interface Attachment {
  key: string;
  name: string;
  file?: FileRef;
  error?: string;
}

/** The files of a message that is being written. Each is uploaded at once, and from then on survives a reload. */
export class Attachments extends Store<Attachment[]> {
  private readonly storageKey: string;
  private readonly uploads = new Map<string, Promise<void>>();

  constructor(
    private readonly api: Api,
    draftKey: string,
  ) {
    const storageKey = `attachments:${draftKey}`;
    super(tabStorage.get<Attachment[]>(storageKey) ?? []);
    this.storageKey = storageKey;
  }

  add(files: Iterable<File>): void {
    for (const picked of files) {
      const added = { key: randomId(), name: picked.name };
      this.save([...this.value, added]);
      const finish = (outcome: Partial<Attachment>): void => {
        this.uploads.delete(added.key);
        this.save(this.value.map((item) => (item === added ? { ...added, ...outcome } : item)));
      };
      const upload = this.api.upload(picked).then(
        (file) => finish({ file }),
        (error) => finish({ error: messageOf(error) }),
      );
      this.uploads.set(added.key, upload);
    }
  }

  /** Takes back the files of a message that was not sent. */
  restore(files: FileRef[]): void {
    this.save([...this.value, ...files.map((file) => ({ key: randomId(), name: file.name, file }))]);
  }

  remove(key: string): void {
    this.uploads.delete(key);
    this.save(this.value.filter((item) => item.key !== key));
  }

  /** Hands over the files once they are uploaded. If one failed it rejects and keeps them, so that none is left out unnoticed. */
  async take(): Promise<FileRef[]> {
    while (this.uploads.size > 0) await Promise.all(this.uploads.values());
    const failed = this.value.find(({ error }) => error);
    if (failed) throw new Error(`Remove ${failed.name} to send this message.`);
    const files = this.value.flatMap(({ file }) => file ?? []);
    this.save([]);
    return files;
  }

  private save(items: Attachment[]): void {
    const uploaded = items.filter(({ file }) => file);
    if (uploaded.length > 0) tabStorage.set(this.storageKey, uploaded);
    else tabStorage.remove(this.storageKey);
    this.set(items);
  }
}
