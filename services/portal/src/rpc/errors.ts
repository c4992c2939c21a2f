import { Code, ConnectError } from "@connectrpc/connect";

export interface Explanation {
  title: string;
  detail: string;
  /** The same call may well work later. */
  passing: boolean;
}

/** A fault in what the user typed, found before any call. */
export class InputError extends Error {}

const TITLES: Partial<Record<Code, string>> = {
  [Code.InvalidArgument]: "That was not accepted",
  [Code.OutOfRange]: "That was not accepted",
  [Code.NotFound]: "Not found",
  [Code.AlreadyExists]: "That is already in use",
  [Code.PermissionDenied]: "You do not have access to this",
  [Code.Unauthenticated]: "You are not signed in",
  [Code.ResourceExhausted]: "A limit was reached",
  [Code.FailedPrecondition]: "That is not possible at present",
  [Code.Aborted]: "Something else changed it first",
  [Code.Unimplemented]: "This is not available here",
  [Code.DeadlineExceeded]: "The answer took too long",
  [Code.Unavailable]: "The service is unavailable",
};

const PASSING = [Code.Unavailable, Code.DeadlineExceeded, Code.Aborted, Code.Canceled, Code.Unknown, Code.Internal];

/** What Envoy and the transport say when nothing is behind a proxy. It would tell a user nothing. */
const PROXY_NOISE = /^(upstream connect error|no healthy upstream|HTTP 50[234]|missing trailer|$)/;

const ENVOY_LIMIT = "local_rate_limited";

/** Servers write errors as clauses. A first word that may be a name, such as a file's, keeps its case. */
export function sentence(clause: string): string {
  const text = clause.trim().replace(/^[a-z](?=[a-z]*,? )/, (letter) => letter.toUpperCase());
  return text === "" || /[.!?]$|\n/.test(text) ? text : `${text}.`;
}

/** Puts a failure in plain words. `server` is who was called, as in "the registry". */
export function explain(error: unknown, server: string): Explanation {
  if (error instanceof InputError) return { title: "Check what you entered", detail: error.message, passing: false };
  if (!(error instanceof ConnectError)) {
    const detail = sentence(error instanceof Error ? error.message : String(error));
    return { title: "Something went wrong", detail, passing: true };
  }
  if (error.rawMessage === ENVOY_LIMIT) {
    return { title: "Too many calls from your address", detail: "Close some tabs, or wait a moment.", passing: true };
  }
  // fetch reports every network failure as a TypeError.
  if (error.cause instanceof TypeError || (PASSING.includes(error.code) && PROXY_NOISE.test(error.rawMessage))) {
    return {
      title: `Cannot reach ${server}`,
      detail: "It may be restarting, or the network may be down.",
      passing: true,
    };
  }
  return {
    title: TITLES[error.code] ?? "Something went wrong",
    detail: sentence(error.rawMessage),
    passing: PASSING.includes(error.code),
  };
}

export const isPassing = (error: unknown) => explain(error, "").passing;

export const hasCode = (error: unknown, code: Code) => error instanceof ConnectError && error.code === code;
