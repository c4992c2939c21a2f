import { LogIn } from "lucide-react";
import { useSyncExternalStore } from "react";
import { Role } from "../../gen/ixward/registry/v1/access_pb";
import { Async, Button, Gate, Loading, Notice, useCall, useTask } from "../../ui";
import { App } from "../App";
import type { Config } from "../config";
import { productName, registry, REFRESH, ViewerContext, viewerOf } from "../viewer";
import type { Session } from "./session";

interface Props {
  config: Config;
  session: Session;
}

/** Lets through those whom the registry knows. */
export function Entrance({ config, session }: Props) {
  const standing = useSyncExternalStore(session.subscribe, () => session.standing);
  const { busy, run } = useTask();
  if (standing.signedIn) return <Admission config={config} session={session} />;
  return (
    <Gate product={productName(config)} name={config.name} title="Sign in">
      <p className="muted">For the staff of {config.name} and the admins of member networks.</p>
      {standing.problem && <Notice tone="bad">{standing.problem}</Notice>}
      <Button kind="primary" icon={LogIn} busy={busy} onClick={() => run(() => session.signIn())}>
        Sign in
      </Button>
    </Gate>
  );
}

function Admission({ config, session }: Props) {
  const caller = useCall(registry.whoAmI, {}, REFRESH.slow);
  const user = caller.data?.user;
  const signOut = () => session.signOut();
  if (user && user.role !== Role.UNSPECIFIED) {
    return (
      <ViewerContext value={viewerOf(config, user)}>
        <App signOut={signOut} />
      </ViewerContext>
    );
  }
  if (!caller.data && !caller.error) return <Loading />;
  return (
    <Gate
      product={productName(config)}
      name={config.name}
      title={caller.data ? "You have no access yet" : "Signing in"}
    >
      <Async of={caller}>
        {({ actor }) => (
          <p>
            You are signed in as <strong>{actor}</strong>, which is not a user here. Ask the staff of {config.name} to
            add you.
          </p>
        )}
      </Async>
      <Button onClick={signOut}>Sign out</Button>
    </Gate>
  );
}
