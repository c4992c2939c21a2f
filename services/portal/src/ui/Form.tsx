import { useState, type ReactNode } from "react";
import { Button, type ButtonLook } from "./Button";
import { ErrorNotice } from "./states";

/** Runs something that may fail, for a control that shows the wait and the failure. */
export function useTask() {
  const [state, setState] = useState<{ busy: boolean; error?: unknown }>({ busy: false });
  const run = (task: () => unknown) => {
    setState({ busy: true });
    new Promise((resolve) => resolve(task())).then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error }),
    );
  };
  return { ...state, run };
}

/** What a form's fields hold, by their names. */
export interface Values {
  /** Without spaces at its ends. */
  text: (name: string) => string;
  checked: (name: string) => boolean;
  data: FormData;
}

function valuesOf(form: HTMLFormElement): Values {
  const data = new FormData(form);
  const text = (name: string) => {
    const value = data.get(name);
    return typeof value === "string" ? value.trim() : "";
  };
  return { text, checked: (name) => data.has(name), data };
}

export interface FormProps {
  submit: string;
  submitKind?: ButtonLook["kind"];
  /** What it throws is shown, and the fields keep what was typed. */
  onSubmit: (values: Values) => unknown;
  /** Other buttons. */
  actions?: ReactNode;
  children?: ReactNode;
}

export function Form({ submit, submitKind = "primary", onSubmit, actions, children }: FormProps) {
  const { busy, error, run } = useTask();
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        const values = valuesOf(event.currentTarget);
        if (!busy) run(() => onSubmit(values));
      }}
    >
      {children}
      <ErrorNotice error={error} />
      <div className="row form-actions">
        {actions}
        <Button type="submit" kind={submitKind} busy={busy}>
          {submit}
        </Button>
      </div>
    </form>
  );
}
