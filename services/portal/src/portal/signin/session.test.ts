import { afterEach, beforeEach, expect, test, vi } from "vitest";
import type { Tokens } from "./provider";
import { Session } from "./session";

const HOUR = 3_600_000;

function storage() {
  const items = new Map<string, string>();
  return {
    getItem: (key: string) => items.get(key) ?? null,
    setItem: items.set.bind(items),
    removeItem: items.delete.bind(items),
  };
}

const issue = (id: string, subject = "noc"): Promise<Tokens> =>
  Promise.resolve({ id, subject, refresh: "again", received: Date.now(), expires: Date.now() + HOUR });

async function load(pathname: string) {
  vi.stubGlobal("location", { pathname, assign: vi.fn() });
  const provider = {
    begin: vi.fn(() => Promise.resolve()),
    finish: () => issue("first"),
    renew: vi.fn(() => issue("second")),
  };
  const session = new Session(provider);
  await session.restore();
  return { session, provider };
}

beforeEach(() => {
  vi.useFakeTimers();
  vi.stubGlobal("sessionStorage", storage())
    .stubGlobal("localStorage", storage())
    .stubGlobal("addEventListener", vi.fn());
});
afterEach(() => void vi.useRealTimers().unstubAllGlobals());

test("a token is renewed once, shortly before it expires", async () => {
  const { session, provider } = await load("/callback");
  expect(await session.token()).toBe("first");
  vi.advanceTimersByTime(HOUR - 1000);
  expect(await Promise.all([session.token(), session.token()])).toEqual(["second", "second"]);
  expect(provider.renew).toHaveBeenCalledOnce();
});

test("a renewal that fails, or is for someone else, changes nothing", async () => {
  const { session, provider } = await load("/callback");
  provider.renew.mockRejectedValueOnce(new TypeError()).mockReturnValueOnce(issue("another's", "other"));
  vi.advanceTimersByTime(HOUR - 1000);
  expect([await session.token(), await session.token()]).toEqual(["first", "first"]);
});

test("a token that never worked does not send the user round in circles", async () => {
  const { session, provider } = await load("/callback");
  session.refused("Wrong audience.");
  expect(session.standing).toEqual({
    signedIn: false,
    problem: "The registry did not accept your sign-in. Wrong audience.",
  });
  expect(provider.begin).not.toHaveBeenCalled();
  expect((await load("/")).provider.begin).not.toHaveBeenCalled();
});

test("an expired session, and a new tab, sign in by themselves", async () => {
  const { session, provider } = await load("/callback");
  vi.advanceTimersByTime(HOUR);
  session.refused("Expired.");
  expect(provider.begin).toHaveBeenCalledExactlyOnceWith(false);

  await load("/callback");
  vi.stubGlobal("sessionStorage", storage());
  expect((await load("/members")).provider.begin).toHaveBeenCalledOnce();
});

test("after signing out, the provider must ask who is there", async () => {
  (await load("/callback")).session.signOut();
  const { session, provider } = await load("/");
  expect(await session.token()).toBeUndefined();
  await session.signIn();
  expect(provider.begin).toHaveBeenCalledExactlyOnceWith(true);
});
