import { WhoSees } from "../ui";

export const WhoSeesRoutes = () => (
  <WhoSees
    parties={{
      You: "The routes that are allowed to you, and who gets yours. Your searches stay at your agent.",
      "Each route server": "A route’s announcer, prefix and origin AS. Not its path, its communities or who gets it.",
      "Other members": "Only the routes that are allowed to them.",
      "The exchange’s gateway": "All of a route that is allowed to a network on the classic route server.",
    }}
  />
);

export const WhoSeesPolicy = () => (
  <WhoSees
    parties={{
      You: "The policy, which stays on your agent’s machine.",
      "The exchange": "No rule and no choice, though it can watch where your traffic goes.",
      "Other members": "No rule. A neighbour sees only the traffic that you send it.",
    }}
  />
);

export const WhoSeesFilter = () => (
  <WhoSees
    parties={{
      You: "Your rules, their hits and the signed audit reports.",
      "The exchange":
        "The prefix, the number of rules, your audits’ outcomes, and what becomes of each packet. Not the rules, unless the enclave is simulated.",
      "Other members": "That the prefix is filtered, and where. They can audit what they send to it.",
    }}
  />
);

export const WhoSeesSplitbox = () => (
  <WhoSees
    parties={{
      You: "Your rules, your packets and every verdict.",
      "The exchange": "The packets, and which header fields the rules may look at. Not the rules’ values or actions.",
      "The partner": "How many table rows there are, and which ones each packet hits. Not the packets or the rules.",
    }}
  />
);

export const WhoSeesSurelinks = () => (
  <WhoSees
    parties={{
      "You and the peer": "The traffic, and each path’s loss and delay.",
      "Each path, and a relay": "That the link exists, and its packets’ times and size classes. Not what is in them.",
      "The operators": "Your endpoints. Your links and their health only if you choose to share them.",
    }}
  />
);
