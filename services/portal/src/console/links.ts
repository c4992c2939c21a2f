type Params = Record<string, string>;

/** Prefixes go in the query, where their slashes and dots mean nothing to a server. */
function link(path: string, params: Params) {
  const query = new URLSearchParams(Object.entries(params).filter(([, value]) => value)).toString();
  return query ? `${path}?${query}` : path;
}

export const links = {
  received: (prefix: string) => link("/routes/prefix", { prefix }),
  announced: (prefix: string) => link("/announced/prefix", { prefix }),
  matrix: (params: { q?: string; peer?: string }) => link("/matrix", params),
  protect: (target = "") => link("/ddos/new", { target }),
  changeRules: (target: string) => link("/ddos/review", { target }),
  contract: (prefix: string) => link("/ddos/filter", { prefix }),
  surelink: (name: string) => link("/surelinks/link", { name }),
};
