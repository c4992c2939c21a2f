import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, type Stage } from "../fixtures";

interface Target {
  expr: string;
  legendFormat: string;
  instant?: boolean;
}

interface Dashboard {
  title: string;
  templating: { list: { name: string; query: string }[] };
  panels: { title: string; targets?: Target[] }[];
}

interface Series {
  metric: Record<string, string>;
  value?: [number, string];
  values?: [number, string][];
}

interface Rules {
  groups: { rules: { name: string; query: string; health: string }[] }[];
}

const folders = ["ixward", "ixward-member"].map((chart) =>
  join(import.meta.dirname, "../../../../charts", chart, "files/monitoring"),
);
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const dashboards = folders.flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => name.endsWith(".json"))
    .map((name) => JSON.parse(read(folder, name)) as Dashboard),
);

async function ask<Data>(stage: Stage, path: string, parameters: Record<string, string> = {}) {
  const response = await fetch(`${stage.prometheus}/api/v1/${path}?${new URLSearchParams(parameters).toString()}`);
  if (!response.ok) throw new Error(`${JSON.stringify(parameters)}: ${await response.text()}`);
  return ((await response.json()) as { data: Data }).data;
}

/** Asks as Grafana would for the last hour. A series counts if it has a number, and each label that its legend names. */
async function hasData(stage: Stage, { expr, legendFormat, instant }: Target, namespace: string) {
  const query = expr
    .replaceAll("$namespace", namespace)
    .replaceAll("$__rate_interval", "1m")
    .replaceAll("$__range", "1h");
  const now = Date.now() / 1000;
  const { result } = await (instant
    ? ask<{ result: Series[] }>(stage, "query", { query })
    : ask<{ result: Series[] }>(stage, "query_range", { query, start: `${now - 3600}`, end: `${now}`, step: "15" }));
  const labels = [...legendFormat.matchAll(/(?<={{)\w+/g)].map(([label]) => label);
  return result.some(
    ({ metric, value, values = value ? [value] : [] }) =>
      labels.every((label) => label in metric) && values.some(([, number]) => Number.isFinite(Number(number))),
  );
}

/** The panels with a query that has no data in any namespace that the dashboard offers. */
async function emptyPanels(stage: Stage, { templating, panels }: Dashboard) {
  const variable = templating.list.find(({ name }) => name === "namespace")?.query ?? "";
  const [, selector = ""] = /^label_values\((.+), namespace\)$/.exec(variable) ?? [];
  const namespaces = await ask<string[]>(stage, "label/namespace/values", { "match[]": selector });
  const empty = [];
  for (const { title, targets = [] } of panels) {
    for (const target of targets) {
      const answers = await Promise.all(namespaces.map((namespace) => hasData(stage, target, namespace)));
      if (!answers.includes(true)) empty.push(`${title}: ${target.expr}`);
    }
  }
  return empty;
}

test("every query of every dashboard returns data", async ({ stage }) => {
  expect(dashboards).toHaveLength(10);
  // An alarm's counter exists only once the alarm has been raised.
  const alarms = { "match[]": "ixward_surelink_monitor_alarms_raised_total" };
  if ((await ask<unknown[]>(stage, "series", alarms)).length === 0) await stage.order("drop");
  for (const dashboard of dashboards) {
    await expect.soft.poll(() => emptyPanels(stage, dashboard), { message: dashboard.title }).toEqual([]);
  }
});

test("every alert can be evaluated, and every metric in an alert or a dashboard exists", async ({ stage }) => {
  const rules = async () => (await ask<Rules>(stage, "rules")).groups.flatMap((group) => group.rules);
  const written = folders.flatMap((folder) => read(folder, "alerts.yaml").match(/(?<=alert: )\w+/g) ?? []);
  const healthy = async () => (await rules()).filter(({ health }) => health === "ok").map(({ name }) => name);
  await expect.poll(async () => (await healthy()).sort()).toEqual(written.sort());

  const targets = dashboards.flatMap(({ panels }) => panels.flatMap((panel) => panel.targets ?? []));
  const queries = [...(await rules()).map(({ query }) => query), ...targets.map(({ expr }) => expr)];
  const used = new Set(queries.join(" ").match(/\b(ixward_|envoy_server_|envoy_http_downstream_)\w+/g));
  const scraped = await ask<string[]>(stage, "label/__name__/values");
  expect(used.size).toBeGreaterThan(50);
  expect([...used].filter((name) => !scraped.includes(name))).toEqual([]);
});
