import { Search } from "lucide-react";
import { useEffect, useEffectEvent, useState } from "react";
import { useNavigate, useSearchParams } from "react-router";
import type { Option } from "./fields";

const TYPING_PAUSE_MS = 100;

/** The parameter in which a PagedTable keeps its place. A change to any other goes back to the first page. */
export const PAGE_PARAM = "page";

/** State in the URL's query, so that the view can be shared. An empty value is left out. */
export function useParam(name: string): [string, (value: string) => void] {
  const [params] = useSearchParams();
  const navigate = useNavigate();
  const set = (value: string) => {
    // From the browser, so that two changes in one event both count.
    const next = new URLSearchParams(location.search);
    next.delete(PAGE_PARAM);
    if (value) next.set(name, value);
    else next.delete(name);
    void navigate({ pathname: location.pathname, search: next.toString() }, { replace: true });
  };
  return [params.get(name) ?? "", set];
}

/** Read what it holds with useParam. */
export function SearchBox({
  label,
  placeholder = label,
  param = "q",
}: {
  label: string;
  placeholder?: string;
  param?: string;
}) {
  const [value, setValue] = useParam(param);
  const [typed, setTyped] = useState<string>();
  const submit = () => {
    if (typed !== undefined) setValue(typed);
    setTyped(undefined);
  };
  const submitLater = useEffectEvent(submit);
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(submitLater, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <div className="search">
      <Search />
      <input
        type="search"
        aria-label={label}
        placeholder={placeholder}
        autoComplete="off"
        spellCheck={false}
        maxLength={128}
        value={typed ?? value}
        onChange={(event) => setTyped(event.target.value)}
        onKeyDown={(event) => event.key === "Enter" && submit()}
      />
      <kbd aria-hidden>/</kbd>
    </div>
  );
}

/** A few views of one list. The option whose value is "" is the default. */
export function Segments({ label, param, options }: { label: string; param: string; options: Option[] }) {
  const [chosen, choose] = useParam(param);
  return (
    <div className="segments" role="group" aria-label={label}>
      {options.map(({ value, label }) => (
        <button key={value} type="button" aria-pressed={value === chosen} onClick={() => choose(value)}>
          {label}
        </button>
      ))}
    </div>
  );
}

/** Like Segments, for more options than fit side by side. */
export function Choice({ label, param, options }: { label: string; param: string; options: Option[] }) {
  const [chosen, choose] = useParam(param);
  return (
    <div className="choice">
      <select aria-label={label} value={chosen} onChange={(event) => choose(event.target.value)}>
        {options.map(({ value, label }) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </select>
    </div>
  );
}
