import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";

export type Operator = "exchange" | "partner";
export type Member = "alder" | "birch" | "cedar" | "hazel" | "maple";
/** Staff who may change all, staff who may only read, two members' admins, and one who is no user. */
export type User = "admin" | "reader" | "alder" | "birch" | "stranger";
export type Attack = "dns" | "ntp" | "memcached" | "syn" | "fragments";
export type Order = ["flood", Member, Attack?] | ["calm" | "cheat", Member] | ["honest" | "drop" | "heal"];

/** As `ixward-demo --stage` writes it. */
interface Description {
  folder: string;
  /** The folder of the programs. */
  bin: string;
  prometheus: string;
  portals: Record<Operator, string>;
  /** On the lab's network. `env` is a shell file with the variables for the admin's commands. */
  registries: Record<Operator, { endpoint: string; ca: string; env: string }>;
  /** Email addresses. */
  users: Record<User, string>;
  /** A flood goes to `target`, which lies in `prefix`. */
  members: Record<
    Member,
    { name: string; asn: number; address: string; prefix: string; target: string; console: string; socket: string }
  >;
  /** Planted in routes' attributes, filter rules and SplitBox rules. No operator may learn one. */
  private: string[];
}

function remedy([word, member]: Order): Order | undefined {
  if (word === "flood") return ["calm", member];
  if (word === "cheat") return ["honest"];
  return word === "drop" ? ["heal"] : undefined;
}

/** The running lab, for one test. */
export function attach() {
  const file = process.env.IXWARD_STAGE;
  if (!file) throw new Error("IXWARD_STAGE names no file");
  const lab = JSON.parse(readFileSync(file, "utf8")) as Description;
  const cwd = mkdtempSync(join(lab.folder, "test-"));
  const env = { ...process.env, PATH: `${lab.bin}:${process.env.PATH ?? ""}` };
  const remedies: Order[] = [];

  /** A failure's error has `stdout`, `stderr` and `code`. */
  const script = async (name: string, words: string[]) =>
    (await promisify(execFile)("sh", [join(lab.folder, name), ...words], { cwd, env })).stdout;
  const send = (order: Order) => script("order", order.filter(Boolean) as string[]);
  const run = (...command: string[]) => script("enter", command);

  return {
    ...lab,
    /** The test's own folder, in which commands run. */
    cwd,
    /** Runs a command on the lab's network, and gives what it printed. */
    run,
    shell: (text: string) => run("sh", "-ec", text),
    /** Runs `ixward` as an operator's admin. */
    asOperator: (operator: Operator, ...words: string[]) =>
      run("sh", "-c", '. "$0" && exec ixward "$@"', lab.registries[operator].env, ...words),
    /** Runs `ixward` on a member's agent. */
    asMember: (member: Member, ...words: string[]) => run("ixward", ...words, "--socket", lab.members[member].socket),
    async order(...order: Order) {
      const undo = remedy(order);
      if (undo) remedies.unshift(undo);
      await send(order);
    },
    /** Ends the trouble that the test has ordered. */
    async restore() {
      for (const order of remedies.splice(0)) await send(order);
    },
  };
}

export type Stage = ReturnType<typeof attach>;
