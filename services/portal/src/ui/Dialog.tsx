import { X } from "lucide-react";
import { useId, useLayoutEffect, useRef, useState, type ReactNode } from "react";
import { createPortal } from "react-dom";
import { Button, type ButtonLook } from "./Button";
import { Form, type FormProps } from "./Form";

interface DialogProps {
  title: string;
  wide?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** Open while it is mounted. The browser keeps the focus inside, and gives it back afterwards. */
export function Dialog({ title, wide, onClose, children }: DialogProps) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return createPortal(
    <dialog
      ref={element}
      className={wide ? "wide" : undefined}
      aria-labelledby={id}
      onClose={(event) => !event.currentTarget.open && onClose()}
    >
      <h2 id={id}>{title}</h2>
      <div className="stack">{children}</div>
      <Button kind="quiet" small icon={X} aria-label="Close" onClick={onClose} />
    </dialog>,
    document.body,
  );
}

export interface Opener extends ButtonLook {
  label: string;
  /** The button's name for screen readers, where many rows have the same label. */
  name?: string;
}

/** A button that opens a dialog. */
export function DialogButton({
  label,
  name,
  title,
  wide,
  children,
  ...look
}: Opener & Pick<DialogProps, "title" | "wide"> & { children: (close: () => void) => ReactNode }) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return (
    <>
      <Button {...look} aria-label={name} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        {label}
      </Button>
      {open && (
        <Dialog title={title} wide={wide} onClose={close}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}

/** A button that opens a form, which closes when it succeeds. With no fields it asks for confirmation. */
export function FormButton({
  submit,
  submitKind,
  onSubmit,
  children,
  ...opener
}: Opener & Pick<DialogProps, "title" | "wide"> & Omit<FormProps, "actions">) {
  return (
    <DialogButton {...opener}>
      {(close) => (
        <Form
          submit={submit}
          submitKind={submitKind}
          actions={<Button onClick={close}>Cancel</Button>}
          onSubmit={async (values) => {
            await onSubmit(values);
            close();
          }}
        >
          {children}
        </Form>
      )}
    </DialogButton>
  );
}
