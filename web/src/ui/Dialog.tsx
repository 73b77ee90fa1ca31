import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Button } from "./Button";
import { Card } from "./Card";
import "./Dialog.css";
import { useAction } from "./hooks";
import { Notice } from "./Notice";

export interface DialogProps {
  label: string;
  /** `drawer` slides in from the side. */
  placement?: "drawer";
  onClose(): void;
  children: ComponentChildren;
}

/** A modal, open for as long as it is rendered. Escape and a press outside it call `onClose`. */
export function Dialog({ label, placement, onClose, children }: DialogProps): JSX.Element {
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current!;
    dialog.showModal();
    // Closing it before it is removed hands the focus back to its opener.
    return () => dialog.close();
  }, []);
  return (
    <dialog
      ref={ref}
      class="dialog"
      data-placement={placement}
      aria-label={label}
      // A file input inside it raises `cancel` too.
      onCancel={(event) => event.target === event.currentTarget && onClose()}
      onMouseDown={(event) => event.target === event.currentTarget && onClose()}
    >
      {children}
    </dialog>
  );
}

export interface ConfirmDialogProps {
  title: string;
  description?: ComponentChildren;
  confirmLabel: string;
  dangerous?: boolean;
  /** The dialog closes when this resolves, and shows the error if it rejects. */
  onConfirm(): Promise<unknown>;
  onClose(): void;
  children?: ComponentChildren;
}

export function ConfirmDialog(props: ConfirmDialogProps): JSX.Element {
  const action = useAction();
  const submit = (event: Event): void => {
    event.preventDefault();
    void action.run(() => props.onConfirm().then(props.onClose));
  };
  const buttons = (
    <>
      <Button onClick={props.onClose}>Cancel</Button>
      <Button type="submit" variant={props.dangerous ? "danger" : "primary"} busy={action.pending}>
        {props.confirmLabel}
      </Button>
    </>
  );
  return (
    <Dialog label={props.title} onClose={props.onClose}>
      <form onSubmit={submit}>
        <Card title={props.title} description={props.description} actions={buttons}>
          {props.children}
          {action.error && <Notice tone="danger">{action.error}</Notice>}
        </Card>
      </form>
    </Dialog>
  );
}
