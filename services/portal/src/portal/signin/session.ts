import { CALLBACK } from "./addresses";
import { describe, type Provider, type Tokens } from "./provider";

/** In sessionStorage, so that they go with the tab. */
const TOKENS = "ixward.tokens";
/** In localStorage: "in" or "out", for other tabs to follow. */
const LAST_STEP = "ixward.signed";

const RENEW_AHEAD_MS = 30_000;
/** A token that is refused sooner than this was never good, and signing in again by itself would loop. */
const SHORTEST_SESSION_MS = 30_000;

export type Standing = { signedIn: true } | { signedIn: false; problem?: string };

/** Who is signed in to this tab. */
export class Session {
  standing: Standing = { signedIn: false };
  private tokens: Tokens | undefined;
  private renewal: Promise<void> | undefined;
  private readonly listeners = new Set<() => void>();

  constructor(private readonly provider: Pick<Provider, "begin" | "finish" | "renew">) {}

  /** Picks up where the last page load left off. */
  async restore() {
    addEventListener("storage", ({ key, newValue }) => {
      if (key === LAST_STEP && newValue === "out" && this.tokens) this.signOut();
    });
    try {
      if (location.pathname === CALLBACK) {
        this.keep(await this.provider.finish());
        localStorage.setItem(LAST_STEP, "in");
        return;
      }
      const last = localStorage.getItem(LAST_STEP);
      const stored = JSON.parse(sessionStorage.getItem(TOKENS) ?? "null") as Tokens | null;
      if (stored && last !== "out") this.keep(stored);
      else if (last === "in") await this.signIn();
    } catch (error) {
      this.end(describe(error));
    }
  }

  readonly subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  async signIn() {
    const last = localStorage.getItem(LAST_STEP);
    // Someone who comes back without signing in is not sent away again.
    if (last === "in") localStorage.removeItem(LAST_STEP);
    await this.provider.begin(last === "out").catch((error: unknown) => this.end(describe(error)));
  }

  signOut() {
    localStorage.setItem(LAST_STEP, "out");
    sessionStorage.removeItem(TOKENS);
    // A new page has nothing of this user's in its memory.
    location.assign("/");
  }

  async token(): Promise<string | undefined> {
    const old = this.tokens;
    if (old?.refresh && Date.now() > Math.max(old.expires - RENEW_AHEAD_MS, (old.received + old.expires) / 2)) {
      // Calls share one renewal, since a provider may take a refresh token only once.
      this.renewal ??= this.provider
        .renew(old.refresh)
        .then((tokens) => {
          if (this.tokens === old && tokens.subject === old.subject) this.keep(tokens);
        })
        // The old token serves until the registry refuses it.
        .catch(() => undefined)
        .finally(() => (this.renewal = undefined));
      await this.renewal;
    }
    return this.tokens?.id;
  }

  /** The registry or its proxy has refused the token. */
  refused(why: string) {
    if (!this.tokens) return;
    const hadWorked = Date.now() - this.tokens.received > SHORTEST_SESSION_MS;
    this.end(hadWorked ? "Your session has ended." : `The registry did not accept your sign-in. ${why}`);
    if (hadWorked) void this.signIn();
    else localStorage.removeItem(LAST_STEP);
  }

  private keep(tokens: Tokens) {
    this.tokens = tokens;
    sessionStorage.setItem(TOKENS, JSON.stringify(tokens));
    this.announce({ signedIn: true });
  }

  private end(problem: string) {
    this.tokens = undefined;
    sessionStorage.removeItem(TOKENS);
    this.announce({ signedIn: false, problem });
  }

  private announce(standing: Standing) {
    this.standing = standing;
    for (const listener of this.listeners) listener();
  }
}
