import { WhoSees } from "../../ui";

export const WhoSeesFilters = () => (
  <WhoSees
    parties={{
      "The member": "Its rules, their hits and the signed audit reports, in its own console.",
      "The exchange":
        "Each protected prefix, its number of rules, its traffic, and the audit outcomes that the member reports. No rule is stored or shown here.",
      "Other members": "A neighbour sees the prefix and its instances, and can audit its own traffic to them.",
    }}
  />
);
