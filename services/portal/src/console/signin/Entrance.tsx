import { useSyncExternalStore } from "react";
import { Async, CodeBlock, explain, Form, Gate, Loading, Notice, TextField } from "../../ui";
import { OfferContext, useOverview, useStatus } from "../api";
import { App, PRODUCT } from "../App";
import type { Session } from "./session";

export function Entrance({ session }: { session: Session }) {
  const { state, error, ended } = useSyncExternalStore(session.subscribe, () => session.standing);
  if (state === "in") return <Admitted session={session} />;
  if (state === "opening") return <Loading label="Signing in" />;
  const failure = error ? explain(error, "the agent") : undefined;
  return (
    <Gate product={PRODUCT} name="ixward" title="Sign in">
      {ended && <Notice>Your session has ended.</Notice>}
      {failure && (
        <Notice tone="bad" title={failure.passing ? failure.title : undefined}>
          {failure.detail}
        </Notice>
      )}
      <p className="muted">Run this where your agent runs, and open the link that it prints. A link works once.</p>
      <CodeBlock label="Command">ixward console</CodeBlock>
      <Form submit="Sign in" onSubmit={({ text }) => session.open(text("link"))}>
        <TextField name="link" label="Or paste the link, to stay at this address" required />
      </Form>
    </Gate>
  );
}

function Admitted({ session }: { session: Session }) {
  const overview = useOverview();
  const status = useStatus();
  if (overview.data && status.data) {
    return (
      <OfferContext value={overview.data}>
        <App status={status.data} onSignedOut={() => session.forget()} />
      </OfferContext>
    );
  }
  if (!overview.error && !status.error) return <Loading />;
  return (
    <Gate product={PRODUCT} name="ixward" title="The console cannot start">
      <Async<unknown> of={overview.error ? overview : status}>{() => null}</Async>
    </Gate>
  );
}
