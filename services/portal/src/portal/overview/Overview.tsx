import { Async, Card, Grid, LinkButton, Notice, Page, Table, useCall } from "../../ui";
import { auditColumns } from "../Audit";
import { REFRESH, registry } from "../viewer";
import { Directory, RouteServers } from "./Directory";
import { Figures } from "./Figures";
import { useHealth, type Health } from "./useHealth";

const RECENT_EVENTS = 6;

function Attention({ health: { findings, allRead } }: { health: Health }) {
  if (findings.length === 0) return allRead && <Notice tone="good" title="Nothing needs attention" />;
  return (
    <section className="stack tight" aria-label="Needs attention">
      {findings.map(({ tone, title, detail, to }) => (
        <Notice
          key={title}
          tone={tone}
          title={title}
          action={
            to && (
              <LinkButton small to={to} aria-label={`Show: ${title}`}>
                Show
              </LinkButton>
            )
          }
        >
          {detail}
        </Notice>
      ))}
    </section>
  );
}

function RecentChanges() {
  const recent = useCall(registry.listAuditEvents, { pageSize: RECENT_EVENTS }, REFRESH.list);
  return (
    <Card
      flush
      title="Recent changes"
      actions={
        <LinkButton small to="/audit">
          All changes
        </LinkButton>
      }
    >
      <Async of={recent}>
        {({ events }) => (
          <Table
            label="Recent changes"
            rows={events}
            rowKey={(event) => event.id}
            empty="Nothing has been changed yet"
            columns={auditColumns()}
          />
        )}
      </Async>
    </Card>
  );
}

export function Overview() {
  const health = useHealth();
  return (
    <Page title="Overview">
      <Async of={health.status}>
        {(status) => (
          <>
            <Attention health={health} />
            <Figures status={status} health={health} />
            <Grid>
              <Directory status={status} />
              <RouteServers status={status} />
            </Grid>
            <RecentChanges />
          </>
        )}
      </Async>
    </Page>
  );
}
