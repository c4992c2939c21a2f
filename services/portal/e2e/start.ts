import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const here = (path: string) => resolve(import.meta.dirname, path);

/** The lab ends by itself after this, should the tests be killed. */
const MINUTES = 30;
const POLL_MS = 100;

/** Starts the lab, unless IXWARD_STAGE names the file of one that runs. What it returns stops the lab. */
export default async function start() {
  if (process.env.IXWARD_STAGE) return undefined;
  const programs = process.env.IXWARD_PROGRAMS ?? here("../../../target/debug");
  const scratch = await mkdtemp(join(tmpdir(), "ixward-stage-"));
  const file = join(scratch, "stage.json");
  const began = performance.now();
  const options = ["--stage", file, "--web", here("../dist"), "--minutes", String(MINUTES)];
  const lab = spawn(join(programs, "ixward-demo"), options, { stdio: ["ignore", "inherit", "inherit"] });
  const ended = once(lab, "exit");
  const stop = async () => {
    lab.kill();
    await ended.finally(() => rm(scratch, { recursive: true }));
  };

  while (!existsSync(file)) {
    if (await Promise.race([ended.then(Boolean, Boolean), sleep(POLL_MS, false)])) {
      await stop();
      throw new Error("the lab did not start; `make browser` builds all that it needs");
    }
  }
  console.log(`The lab is up after ${((performance.now() - began) / 1000).toFixed(1)} s.`);
  process.env.IXWARD_STAGE = file;
  return stop;
}
