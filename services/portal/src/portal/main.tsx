import { connect, ErrorState, explain, Gate, mount } from "../ui";
import { fetchConfig } from "./config";
import { Entrance } from "./signin/Entrance";
import { Provider } from "./signin/provider";
import { Session } from "./signin/session";

const server = "the registry";

try {
  const config = await fetchConfig();
  const session = new Session(new Provider(config));
  await session.restore();
  const connection = connect({
    server,
    token: () => session.token(),
    onUnauthenticated: (error) => session.refused(explain(error, server).detail),
  });
  mount(connection, <Entrance config={config} session={session} />);
} catch (error) {
  mount(
    connect({ server }),
    <Gate product="Portal" name="ixward" title="The portal cannot start">
      <ErrorState error={error} retry={() => location.reload()} />
    </Gate>,
  );
}
