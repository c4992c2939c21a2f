import { appendFileSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { defineConfig, type Plugin } from "vite";

const here = (path: string) => resolve(import.meta.dirname, path);

/** What only the other host may have, so that the exchange never serves code that calls a member's API. */
const FOREIGN: Record<string, RegExp> = {
  portal: /^(console\/|gen\/ixward\/(agent|splitbox|surelink)\/)/,
  console: /^portal\//,
};

/** The bundled packages' licences ask that their notices go with every copy. */
const LICENCES = "licences.md";

function refuse(foreign: RegExp): Plugin {
  const sources = here("src/") + "/";
  return {
    name: "refuse-foreign-modules",
    buildEnd() {
      for (const id of this.getModuleIds()) {
        if (id.startsWith(sources) && foreign.test(id.slice(sources.length))) {
          this.error(`${id} belongs to the other host`);
        }
      }
    },
  };
}

/** One that Vite gathers, protobuf's, and the text to which the notices refer. */
const REQUIRED_NOTICES = ["## react ", "Copyright 2008 Google", "TERMS AND CONDITIONS FOR USE"];

/** Vite gathers only licence files, and some packages have none. */
const completeLicences = (file: string): Plugin => ({
  name: "complete-licences",
  writeBundle() {
    for (const part of ["notices", "../../LICENSE"]) appendFileSync(file, readFileSync(here(part)));
    const text = readFileSync(file, "utf8");
    for (const notice of REQUIRED_NOTICES) if (!text.includes(notice)) this.error(`${file} lacks "${notice}"`);
  },
});

export default defineConfig(({ mode }) => {
  const foreign = FOREIGN[mode];
  if (!foreign) return {};
  return {
    root: here(`src/${mode}`),
    publicDir: here("public"),
    logLevel: "warn",
    plugins: [refuse(foreign), completeLicences(here(`dist/${mode}/${LICENCES}`))],
    build: {
      outDir: here(`dist/${mode}`),
      emptyOutDir: true,
      target: ["chrome123", "firefox128", "safari17.5"],
      // The Content-Security-Policy allows no data: address.
      assetsInlineLimit: 0,
      license: { fileName: LICENCES },
      chunkSizeWarningLimit: 900,
      reportCompressedSize: false,
      rolldownOptions: { checks: { moduleLevelDirective: false, bundlerTimings: false } },
    },
  };
});
