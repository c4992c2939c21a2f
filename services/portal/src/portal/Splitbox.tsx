import { BrickWall } from "lucide-react";
import { Async, Card, Empty, Notice, Page, sentence, useCall, WhoSees } from "../ui";
import { Listed } from "./cells";
import { HostTable } from "./HostTable";
import { REFRESH, registry, useViewer } from "./viewer";

export function Splitbox() {
  const { atExchange } = useViewer();
  const answer = useCall(registry.getSplitboxHosts, {}, REFRESH.live);
  const kind = atExchange ? "Entries" : "Processors";
  return (
    <Page
      title="SplitBox hosts"
      description="The private firewall. The exchange runs its entries, and the partner its processors."
    >
      <Async of={answer}>
        {({ hosts, listed, problem }) => (
          <>
            {problem && (
              <Notice tone="warn" title="The directory cannot have them all">
                {sentence(problem)}
              </Notice>
            )}
            <Card flush title={kind} actions={hosts.length > 0 && <Listed listed={listed} />}>
              <HostTable
                label={kind}
                hosts={hosts}
                empty={
                  <Empty icon={BrickWall} title={`There are no ${kind.toLowerCase()}`}>
                    A SplitBox resource lists them, or <code>ixward splitbox hosts set</code>.
                  </Empty>
                }
              />
            </Card>
          </>
        )}
      </Async>
      <WhoSees
        parties={{
          "The member": "Its rules and its packets.",
          "The exchange":
            "The packets, and which header fields the rules may look at. Not the rules’ values or actions.",
          "The partner":
            "How many table rows there are, and which ones each packet hits. Not the packets or the rules.",
        }}
      />
    </Page>
  );
}
