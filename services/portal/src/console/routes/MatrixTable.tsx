import { Ban, Check, X } from "lucide-react";
import { Link } from "react-router";
import type { GetMatrixResponse, MatrixCell } from "../../gen/ixward/agent/v1/glass_pb";
import { format, Muted } from "../../ui";
import { links } from "../links";
import { reach } from "./Announced";

type Treatment = Partial<Pick<MatrixCell, "allowed" | "prepends" | "noExport" | "noAdvertise">> & { refused?: boolean };

function look({ refused, allowed, prepends = 0, noExport, noAdvertise }: Treatment) {
  if (refused) return { tone: "neutral", sign: <Ban />, words: "Refused" };
  if (!allowed) return { tone: "bad", sign: <X />, words: "Denied" };
  const changes = [
    prepends > 0 && { sign: `+${prepends}`, words: format.plural(prepends, "prepend") },
    noExport && { sign: "E", words: "NO_EXPORT" },
    noAdvertise && { sign: "A", words: "NO_ADVERTISE" },
  ].flatMap((change) => change || []);
  if (changes.length === 0) return { tone: "good", sign: <Check />, words: "Allowed" };
  return {
    tone: "info",
    sign: changes.map(({ sign }) => sign).join(""),
    words: `Allowed, with ${changes.map(({ words }) => words).join(" and ")}`,
  };
}

function Mark({ of, to }: { of: Treatment; to: string }) {
  const { tone, sign, words } = look(of);
  return (
    <span className="cell-mark" data-tone={tone} role="img" aria-label={words} title={`${to}: ${words}`}>
      {sign}
    </span>
  );
}

const EXAMPLES: Treatment[] = [
  { allowed: true },
  { allowed: false },
  { allowed: true, prepends: 2 },
  { allowed: true, noExport: true },
  { allowed: true, noAdvertise: true },
  { refused: true },
];

export function Legend() {
  return (
    <div className="table-note legend">
      {EXAMPLES.map(look).map(({ tone, sign, words }) => (
        <span key={words}>
          <span className="cell-mark" data-tone={tone} aria-hidden>
            {sign}
          </span>
          {words.replace("Allowed, with ", "")}
        </span>
      ))}
      <span>A peer’s own import policy is private, and may still reject a route.</span>
    </div>
  );
}

interface Props {
  matrix: GetMatrixResponse;
  /** Adds a column for all the peers that are no exception. */
  withRest: boolean;
  busy: boolean;
}

export function MatrixTable({ matrix: { rows, peers }, withRest, busy }: Props) {
  const names = peers.map(({ member, classic }) => ({
    asn: format.asn(member?.asn ?? 0),
    name: `${member?.name ?? ""}${classic ? " (classic)" : ""}`,
    address: member?.address ?? "",
  }));
  return (
    <div className="table matrix" role="group" aria-label="Who gets which route" tabIndex={0}>
      <table aria-label="Who gets which route" aria-busy={busy} data-crowded={peers.length > 6}>
        <thead>
          <tr>
            <th scope="col">Your route</th>
            {withRest && (
              <th scope="col" className="peer">
                <div>All others</div>
              </th>
            )}
            {names.map(({ asn, name, address }, index) => (
              <th key={index} scope="col" className="peer" title={`${asn} ${name}, at ${address}`}>
                <div>
                  <strong>{asn}</strong> <span>{name}</span>
                </div>
              </th>
            ))}
            <th scope="col" className="reach">
              Reaches
            </th>
          </tr>
        </thead>
        <tbody>
          {rows.map(({ announcement, cells, usual }, index) => {
            if (!announcement) return null;
            const { prefix, pathId, refusals } = announcement;
            const cell = (treatment: Treatment | undefined, to: string, key: number) => (
              <td key={key} className="peer">
                <Mark of={{ ...treatment, refused: refusals.length > 0 }} to={`${prefix} to ${to}`} />
              </td>
            );
            return (
              <tr key={index}>
                <th scope="row">
                  <Link to={links.announced(prefix)}>{prefix}</Link> {pathId > 0 && <Muted>#{pathId}</Muted>}
                </th>
                {withRest && cell(usual, "all others", -1)}
                {names.map(({ asn }, column) => cell(cells[column], asn, column))}
                <td className="reach">{reach(announcement)}</td>
              </tr>
            );
          })}
        </tbody>
      </table>
    </div>
  );
}
