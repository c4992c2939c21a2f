import { AppFrame, connect, mount, NotFound } from "../ui";

mount(
  connect({ server: "the agent" }),
  <AppFrame product="Member console" name="ixward" nav={[]}>
    <NotFound />
  </AppFrame>,
);
