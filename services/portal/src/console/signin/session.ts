import { Code } from "@connectrpc/connect";
import { hasCode, InputError } from "../../rpc/errors";

/** In localStorage, so that a shared address opens in a new tab without a new link. */
const TOKEN = "ixward.console.token";

export interface Standing {
  state: "in" | "out" | "opening";
  /** Why the last link did not work. */
  error?: unknown;
  /** Whether the agent ended the session. */
  ended?: boolean;
}

interface Door {
  openSession: (request: { secret: string }) => Promise<{ token: string }>;
}

const secretOf = (link: string) => /#link=([^\s&#]+)/.exec(link)?.[1];

/** Whether this browser is signed in. All its tabs share one session. */
export class Session {
  standing: Standing = { state: "out" };
  private readonly listeners = new Set<() => void>();

  constructor(private readonly door: Door) {}

  start() {
    addEventListener("storage", ({ key, newValue }) => {
      if (key === TOKEN || key === null) this.announce({ state: newValue ? "in" : "out" });
    });
    addEventListener("hashchange", () => this.followLink());
    if (this.token()) this.announce({ state: "in" });
    this.followLink();
  }

  readonly subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  token = () => localStorage.getItem(TOKEN) ?? undefined;

  async open(link: string) {
    const secret = secretOf(link);
    if (!secret) throw new InputError("That is not a sign-in link, which has “#link=” in it.");
    const { token } = await this.door.openSession({ secret }).catch((error: unknown) => {
      if (!hasCode(error, Code.Unauthenticated)) throw error;
      throw new InputError("This link has been used or has expired. Make a new one.");
    });
    localStorage.setItem(TOKEN, token);
    this.announce({ state: "in" });
  }

  /** The agent has refused the token. */
  refused() {
    if (this.standing.state !== "in") return;
    localStorage.removeItem(TOKEN);
    this.announce({ state: "out", ended: true });
  }

  forget() {
    localStorage.removeItem(TOKEN);
    // A new page has nothing of the member's in its memory.
    location.assign("/");
  }

  private followLink() {
    const link = location.hash;
    if (!secretOf(link)) return;
    history.replaceState(null, "", location.pathname + location.search);
    this.announce({ state: "opening" });
    this.open(link).catch((error: unknown) => this.announce(this.token() ? { state: "in" } : { state: "out", error }));
  }

  private announce(standing: Standing) {
    this.standing = standing;
    for (const listener of this.listeners) listener();
  }
}
