import type { Config } from "../config";

/** One word for a POSIX shell. */
const quoted = (text: string) => (/^[\w.:-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

/** The command for a member. This operator knows only its own half, and tokens stay out of the shell's history. */
export function enrolCommand({ role, registry }: Pick<Config, "role" | "registry">): string {
  const half = (operator: string) => {
    const endpoint = operator === role ? quoted(registry) : `${operator.toUpperCase()}_HOST:PORT`;
    return `  --${operator} ${endpoint} --${operator}-token-file ${operator}.token`;
  };
  return ["ixward enrol --key agent.key --wait", half("exchange"), half("partner")].join(" \\\n");
}

/** `ixward enrol` sends a token that names a host to no other, so a mix-up cannot show it to the other operator. */
export const addressedToken = (token: string, { registry }: Pick<Config, "registry">) =>
  `${token}@${registry.replace(/:\d+$/, "").replace(/^\[(.*)\]$/, "$1")}`;
