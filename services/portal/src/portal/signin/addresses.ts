export const CALLBACK = "/callback";

/** Where to go after signing in: never another origin, and never the callback again. */
export function returnAddress(wanted: string, origin: string): string {
  const url = URL.canParse(wanted, origin) ? new URL(wanted, origin) : undefined;
  if (url?.origin !== origin || url.pathname === CALLBACK || url.pathname.startsWith("//")) return "/";
  return url.pathname + url.search;
}

export const isLoopback = ({ hostname }: URL) => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
