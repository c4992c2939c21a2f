import { Code } from "@connectrpc/connect";
import { CircleAlert, Inbox, LoaderCircle, RotateCw, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Remote } from "../rpc/call";
import { useConnection } from "../rpc/connection";
import { explain, hasCode } from "../rpc/errors";
import { Button } from "./Button";
import { Notice } from "./Notice";

export function Loading({ label = "Loading" }: { label?: string }) {
  return (
    <div className="state loading" role="status" aria-busy>
      <LoaderCircle className="spin" />
      {label}…
    </div>
  );
}

export function Empty({
  title,
  icon: Icon = Inbox,
  children,
}: {
  title: string;
  icon?: LucideIcon;
  children?: ReactNode;
}) {
  return (
    <div className="state">
      <Icon />
      <strong>{title}</strong>
      {children && <div>{children}</div>}
    </div>
  );
}

/** In place of what could not be read. */
export function ErrorState({ error, retry }: { error: unknown; retry?: () => void }) {
  const { title, detail } = explain(error, useConnection().server);
  const denied = hasCode(error, Code.PermissionDenied);
  return (
    <div className="state" data-tone="bad" role="alert">
      <CircleAlert />
      <strong>{title}</strong>
      <div>{detail}</div>
      {retry && !denied && (
        <Button icon={RotateCw} onClick={retry}>
          Try again
        </Button>
      )}
    </div>
  );
}

/** Beside the control whose action failed. It shows nothing without an error. */
export function ErrorNotice({ error }: { error: unknown }) {
  const { server } = useConnection();
  if (!error) return null;
  const { title, detail } = explain(error, server);
  return (
    <Notice tone="bad" title={title}>
      <span className="lines">{detail}</span>
    </Notice>
  );
}

/** Draws data once it has come. Old data outlasts an outage, with a warning, but not a refusal. */
export function Async<T>({ of, children }: { of: Remote<T>; children: (data: T) => ReactNode }) {
  const { server } = useConnection();
  const failure = of.error ? explain(of.error, server) : undefined;
  if (failure && (of.data === undefined || !failure.passing)) return <ErrorState error={of.error} retry={of.retry} />;
  if (of.data === undefined) return <Loading />;
  return (
    <>
      {failure && (
        <Notice
          tone="warn"
          title={failure.title}
          action={
            <Button small onClick={of.retry}>
              Try again
            </Button>
          }
        >
          What you see may be out of date.
        </Notice>
      )}
      {children(of.data)}
    </>
  );
}
