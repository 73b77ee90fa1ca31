import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { EntityInfo } from "../generated/protocol";
import { ConfirmDialog } from "../ui/Dialog";
import { Field } from "../ui/Field";
import { nameOf } from "./names";

interface DialogProps {
  entity: EntityInfo;
  onClose(): void;
}

export function RenameDialog({
  entity,
  onRename,
  onClose,
}: DialogProps & { onRename(title: string): Promise<void> }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.select(), []);
  return (
    <ConfirmDialog
      title="Rename conversation"
      confirmLabel="Rename"
      onConfirm={() => onRename(input.current!.value.trim())}
      onClose={onClose}
    >
      <Field label="Title">
        {(control) => (
          <input {...control} ref={input} class="input" required autocomplete="off" defaultValue={entity.title} />
        )}
      </Field>
    </ConfirmDialog>
  );
}

export function DeleteDialog({ entity, onDelete, onClose }: DialogProps & { onDelete(): Promise<void> }): JSX.Element {
  return (
    <ConfirmDialog
      title="Delete this conversation?"
      description={`“${nameOf(entity)}” will be erased for good. Any reminders set in it go too, and won’t arrive.`}
      confirmLabel="Delete"
      dangerous
      onConfirm={onDelete}
      onClose={onClose}
    />
  );
}
