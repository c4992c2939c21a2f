import dns from "./templates/dns.yaml?raw";
import fragments from "./templates/fragments.yaml?raw";
import memcached from "./templates/memcached.yaml?raw";
import ntp from "./templates/ntp.yaml?raw";
import syn from "./templates/syn.yaml?raw";

export interface Template {
  id: string;
  name: string;
  /** How to know the attack. */
  sign: string;
  /** The honest traffic that its rules drop too. */
  cost: string;
  /** A rule file for any destination. */
  file: string;
}

export const TEMPLATES: Template[] = [
  {
    id: "dns",
    name: "DNS amplification",
    sign: "UDP from port 53, and its fragments",
    cost: "The target gets no DNS answers over UDP through the exchange, and no fragmented UDP.",
    file: dns,
  },
  {
    id: "ntp",
    name: "NTP amplification",
    sign: "Large UDP packets from port 123",
    cost: "Ordinary NTP still works. NTS and control queries do not.",
    file: ntp,
  },
  {
    id: "memcached",
    name: "memcached amplification",
    sign: "UDP from port 11211",
    cost: "Other UDP that happens to come from port 11211 is lost.",
    file: memcached,
  },
  {
    id: "syn",
    name: "SYN flood",
    sign: "A flood of new TCP connections",
    cost: "Nine in ten honest new connections to the target fail too. Open connections go on.",
    file: syn,
  },
  {
    id: "fragments",
    name: "Fragments",
    sign: "A flood of fragmented packets",
    cost: "Every fragmented packet is lost, as from some VPNs and large DNS answers.",
    file: fragments,
  },
];

export const templatesOf = (ids: string[]) => TEMPLATES.filter(({ id }) => ids.includes(id));

const rulesOf = (file: string) => file.replace(/^rules:.*\r?\n/, "");

/**
 * One rule file for a target: its trusted sources, then the rules of `kept`, then the templates.
 * What was typed is quoted, so the agent's parser judges it as an address.
 */
export function ruleFile(templates: Template[], target: string, trusted: string[], kept = ""): string {
  const passes = trusted.map(
    (source) => `  - name: Trusted\n    source: ${JSON.stringify(source)}\n    action: pass\n`,
  );
  const drops = templates.map(({ file }) => rulesOf(file));
  const aim = (rules: string[]) =>
    rules.join("").replace(/^ {4}action:/gm, (action) => `    destination: ${JSON.stringify(target)}\n${action}`);
  return `rules:\n${aim(passes)}${rulesOf(kept)}${aim(drops)}`;
}
