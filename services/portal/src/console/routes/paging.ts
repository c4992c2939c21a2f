import { useLocation, useNavigate } from "react-router";
import { PAGE_PARAM, useParam } from "../../ui";

const SEPARATOR = "~";

/**
 * The place in a list that the agent pages. A view may nest several, such as a matrix's rows (0) and columns (1).
 * They share one parameter, so that any change of the search returns them all to their start.
 */
export function usePlace(level = 0) {
  const tokens = useParam(PAGE_PARAM)[0].split(SEPARATOR);
  const location = useLocation();
  const navigate = useNavigate();
  // Tokens lead only forwards, so the way back is kept in the browser's history. A shared link has none.
  const trails = (location.state as { trails?: string[][] } | null)?.trails ?? [];
  const token = tokens[level] ?? "";
  const trail = trails[level] ?? [];
  const go = (token: string, trail: string[]) => {
    const outer = Array.from({ length: level }, (_, index) => index);
    const place = [...outer.map((index) => tokens[index] ?? ""), token];
    const params = new URLSearchParams(location.search);
    if (place.some(Boolean)) params.set(PAGE_PARAM, place.join(SEPARATOR));
    else params.delete(PAGE_PARAM);
    const state = { trails: [...outer.map((index) => trails[index] ?? []), trail] };
    void navigate({ search: params.toString() }, { state });
  };
  /** A Pager's properties. */
  const pager = (next: string, outdated: boolean) => ({
    previous: token ? () => go(trail.at(-1) ?? "", trail.slice(0, -1)) : undefined,
    previousLabel: token && trail.length === 0 ? "First" : "Previous",
    next: next ? () => !outdated && go(next, [...trail, token]) : undefined,
  });
  return { token, pager };
}
