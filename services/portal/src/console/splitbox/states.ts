import { State } from "../../gen/ixward/splitbox/v1/client_pb";
import type { Tone } from "../../ui";

export const STATES: Record<State, { label: string; tone: Tone; meaning: string }> = {
  [State.UNSPECIFIED]: { label: "Unknown", tone: "neutral", meaning: "" },
  [State.IDLE]: { label: "Idle", tone: "warn", meaning: "No rules were ever applied, so inbound packets are dropped." },
  [State.SERVING]: { label: "Serving", tone: "good", meaning: "Probes come through every party." },
  [State.UNSTEERED]: { label: "Unsteered", tone: "warn", meaning: "It works, but no traffic is steered to it." },
  [State.DOWN]: { label: "Down", tone: "bad", meaning: "No probe comes through, and steered packets are lost." },
  [State.DIRECT]: {
    label: "Direct",
    tone: "warn",
    meaning: "No probe comes, so your client applies the rules itself.",
  },
  [State.STOPPED]: { label: "Stopped", tone: "neutral", meaning: "Your client applies the rules by itself." },
};

export const DROPS: Record<string, string> = {
  rule: "A rule or a default dropped them",
  over_limit: "Over a rule’s rate limit",
  untranslatable: "They could not be rewritten",
  malformed: "They could not be read",
  incomplete: "A share or a part never came",
  unknown_label: "A processor altered its share",
  rejected: "Not authentic",
  unknown_epoch: "Of a set-up that has ended",
  not_steered: "They did not come through the entry",
  no_route: "The client has no route for them",
  expired: "Their hop limit ran out",
  unresolved: "The next hop did not answer",
  too_long: "Longer than the port’s MTU",
  congested: "The client’s queue was full",
};
