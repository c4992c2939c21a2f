import { Verdict, type Estimate } from "../../gen/ixward/surelink/v1/health_pb";
import type { Link, Path } from "../../gen/ixward/surelink/v1/link_pb";
import { format, Meter, Mono, Muted, None, Notice, Rows, sentence } from "../../ui";
import { PathBadge } from "./states";

export const seconds = (value: number) => format.microseconds(value * 1e6);

function Figure({ of, show }: { of: Estimate | undefined; show: (value: number) => string }) {
  if (!of) return <None />;
  return <span title={`${show(of.lower)} to ${show(of.upper)}, with 99% confidence`}>{show(of.value)}</span>;
}

export function Paths({ link }: { link: Link }) {
  return (
    <Rows<Path>
      label={`Paths to ${link.name}`}
      rows={link.paths}
      rowKey={({ name }) => name}
      empty="It has no path"
      columns={[
        { header: "Path", cell: ({ name }) => <strong>{name}</strong> },
        { header: "State", cell: (path) => <PathBadge path={path} /> },
        {
          header: "Share",
          cell: ({ share }) => (
            <Meter fraction={share} tone="info">
              {Math.round(share * 100)}%
            </Meter>
          ),
        },
        {
          header: "Loss out",
          kind: "number",
          cell: ({ health }) => <Figure of={health?.loss} show={format.percent} />,
        },
        {
          header: "Loss back",
          kind: "number",
          secondary: true,
          cell: ({ health }) => <Figure of={health?.reverseLoss} show={format.percent} />,
        },
        {
          header: "Round trip",
          kind: "number",
          secondary: true,
          cell: ({ health }) => <Figure of={health?.roundTripSeconds} show={seconds} />,
        },
        {
          header: "Far end",
          secondary: true,
          cell: ({ remote, relayAsn }) => (
            <>
              <Mono>{remote}</Mono> {relayAsn > 0 && <Muted>relay</Muted>}
            </>
          ),
        },
      ]}
    />
  );
}

function PathNotice({ path: { name, established, reason, health }, others }: { path: Path; others: string }) {
  if (!established) {
    return (
      <Notice tone="warn" title={`${name} has no keys`}>
        {sentence(reason)}
      </Notice>
    );
  }
  if (health?.verdict === Verdict.BAD) {
    return (
      <Notice tone="bad" title={others ? `Failed over from ${name} to ${others}` : `${name} is avoided`}>
        {sentence(health.reason)}{" "}
        {health.heldSeconds > 0 && `It is tried again after ${format.duration(health.heldSeconds)} without a fault.`}
      </Notice>
    );
  }
  if (!health?.alarms.length) return null;
  return (
    <Notice tone="warn" title={`Alarm on ${name}`}>
      {sentence(health.reason)}
    </Notice>
  );
}

/** All that is wrong with a link, in words. */
export function LinkNotices({ link }: { link: Link }) {
  const carrying = link.paths.filter(({ share, health }) => share > 0 && health?.verdict !== Verdict.BAD);
  const others = new Intl.ListFormat("en-GB").format(carrying.map(({ name }) => name));
  return (
    <>
      {link.paths.some(({ established }) => established) ? (
        link.paths.map((path) => <PathNotice key={path.name} path={path} others={others} />)
      ) : (
        <Notice tone="bad" title="The link’s traffic is dropped">
          {sentence(link.reason)}
        </Notice>
      )}
      {link.withheldCount > 0 && (
        <Notice tone="warn" title={`Traffic for ${format.plural(link.withheldCount, "prefix", "prefixes")} is dropped`}>
          The directory no longer gives the peer {link.withheld.slice(0, 5).join(", ")}
          {link.withheldCount > 5 && " and others"}. To let it go in clear, run <code>ixward surelink up</code> with{" "}
          <code>--release</code>.
        </Notice>
      )}
      {link.warnings.map((warning) => (
        <Notice key={warning} tone="warn">
          {sentence(warning)}
        </Notice>
      ))}
    </>
  );
}
