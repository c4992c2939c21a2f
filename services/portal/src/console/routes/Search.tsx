import { Code } from "@connectrpc/connect";
import { SearchX, SlidersHorizontal } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useSearchParams } from "react-router";
import { Scope } from "../../gen/ixward/agent/v1/agent_pb";
import {
  Async,
  Button,
  Card,
  Empty,
  explain,
  Grid,
  hasCode,
  InputError,
  parse,
  SearchBox,
  SelectField,
  TextField,
  useParam,
  type Remote,
} from "../../ui";
import type { Query } from "./glass";

const SCOPES = [
  { value: "", label: "It and all inside it", scope: Scope.UNSPECIFIED },
  { value: "exact", label: "It alone", scope: Scope.EXACT },
  { value: "longest", label: "Its longest match", scope: Scope.LONGEST_MATCH },
  { value: "covering", label: "It and all around it", scope: Scope.COVERING },
];

/** The search that the address holds. */
export function useQuery(): { query: Query; searching: boolean; narrowed: boolean; mistake?: InputError } {
  const [text] = useParam("q");
  const [scope] = useParam("scope");
  const neighbour = useParam("neighbour")[0].trim();
  const origin = useParam("origin")[0].trim();
  const [asPath] = useParam("path");
  const originAsn = parse.tryAsn(origin);
  const narrowed = Boolean(scope || neighbour || origin || asPath);
  return {
    query: {
      text,
      scope: SCOPES.find(({ value }) => value === scope)?.scope,
      search: { neighbour, originAsn, asPath },
    },
    searching: narrowed || text !== "",
    narrowed,
    mistake: origin && !originAsn ? new InputError("The origin is not an AS number, such as AS64500.") : undefined,
  };
}

function Condition({ param, ...field }: { param: string; label: string; placeholder: string }) {
  const [value, set] = useParam(param);
  return <TextField mono value={value} onChange={(event) => set(event.target.value)} {...field} />;
}

/** A list of routes under its search. `neighbour` labels the condition on the other network. */
export function SearchCard(props: { views: ReactNode; neighbour: string; children: ReactNode }) {
  const { narrowed } = useQuery();
  const [open, setOpen] = useState(narrowed);
  const [scope, setScope] = useParam("scope");
  const [, setParams] = useSearchParams();
  const shown = narrowed || open;
  // A condition that is out of sight must not go on narrowing the list.
  const toggle = () => {
    setOpen(!shown);
    if (narrowed) setParams((params) => [...params].filter(([name]) => name === "q" || name === "view"));
  };
  return (
    <Card
      flush
      actions={
        <>
          <SearchBox label="Search routes" placeholder="Prefix, address, AS, community…" />
          {props.views}
          <Button kind="quiet" icon={SlidersHorizontal} aria-expanded={shown} onClick={toggle}>
            {narrowed ? "Clear conditions" : "More conditions"}
          </Button>
        </>
      }
    >
      {shown && (
        <div className="conditions" onFocus={() => setOpen(true)}>
          <Grid min={11}>
            <SelectField
              label="A prefix stands for"
              options={SCOPES}
              value={scope}
              onChange={(event) => setScope(event.target.value)}
            />
            <Condition param="neighbour" label={props.neighbour} placeholder="AS or address" />
            <Condition param="origin" label="Origin AS" placeholder="AS64500" />
            <Condition param="path" label="AS path expression" placeholder="^64500_" />
          </Grid>
        </div>
      )}
      {props.children}
    </Card>
  );
}

/** Like Async. A search that is half typed is no failure, and gets a hint in place of an alert. */
export function Results<T>({
  of,
  mistake,
  children,
}: {
  of: Remote<T>;
  mistake?: Error;
  children: (data: T) => ReactNode;
}) {
  const unclear = mistake ?? (hasCode(of.error, Code.InvalidArgument) ? of.error : undefined);
  if (!unclear) return <Async of={of}>{children}</Async>;
  return (
    <div role="status">
      <Empty icon={SearchX} title="That search is not understood">
        {explain(unclear, "").detail}
      </Empty>
    </div>
  );
}
