import { createClient } from "@connectrpc/connect";
import { ConsoleService } from "../gen/ixward/agent/v1/console_pb";
import { connect, mount } from "../ui";
import { Entrance } from "./signin/Entrance";
import { Session } from "./signin/session";
import "./styles/index.css";

const server = "the agent";

// A spent link is refused on a connection of its own, so that it cannot end a good session.
const session = new Session(createClient(ConsoleService, connect({ server }).transport));
session.start();

mount(
  connect({ server, token: () => session.token(), onUnauthenticated: () => session.refused() }),
  <Entrance session={session} />,
);
