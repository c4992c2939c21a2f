import { WhoSees } from "../../ui";

export const WhoSeesRoutes = () => (
  <WhoSees
    parties={{
      "The member": "Its own routes, who gets them, and the routes that it is given, in its own console.",
      "Each operator": "A route’s announcer, prefix and origin AS. Not its path or communities, or who gets it.",
      "Other members": "Only the routes that are meant for them.",
    }}
  />
);
