import * as oauth from "oauth4webapi";
import type { Config } from "../config";
import { CALLBACK, isLoopback, returnAddress } from "./addresses";

export interface Tokens {
  id: string;
  refresh?: string;
  subject: string;
  /** In milliseconds by this browser's clock, which need not agree with the provider's. */
  received: number;
  expires: number;
}

interface Attempt {
  state: string;
  nonce: string;
  verifier: string;
  from: string;
}

const ATTEMPT = "ixward.attempt";
const TIMEOUT_MS = 15_000;

function tokensOf(response: oauth.TokenEndpointResponse, refresh?: string): Tokens {
  const claims = oauth.getValidatedIdTokenClaims(response);
  if (!claims || !response.id_token) throw new Error("the identity provider sent no ID token");
  const received = Date.now();
  const expires = received + (claims.exp - claims.iat) * 1000;
  return { id: response.id_token, refresh: response.refresh_token ?? refresh, subject: claims.sub, received, expires };
}

/** The provider's own words, where it gave any. */
export function describe(error: unknown): string {
  if (error instanceof oauth.AuthorizationResponseError || error instanceof oauth.ResponseBodyError) {
    return `The identity provider refused: ${error.error_description ?? error.error}`;
  }
  if (error instanceof TypeError || error instanceof DOMException) {
    return "The identity provider cannot be reached, or does not allow requests from this portal's origin.";
  }
  return error instanceof Error ? error.message : String(error);
}

/** OpenID Connect's authorization code flow with PKCE, as a public client. */
export class Provider {
  private readonly issuer: URL;
  private readonly client: oauth.Client;
  private readonly options;
  private readonly redirect = location.origin + CALLBACK;

  constructor(config: Config) {
    this.issuer = new URL(config.issuer);
    this.client = { client_id: config.clientId };
    this.options = {
      // eslint-disable-next-line @typescript-eslint/no-deprecated -- the library marks it so only to draw attention
      [oauth.allowInsecureRequests]: isLoopback(this.issuer),
      signal: () => AbortSignal.timeout(TIMEOUT_MS),
    };
  }

  private async discover() {
    return oauth.processDiscoveryResponse(this.issuer, await oauth.discoveryRequest(this.issuer, this.options));
  }

  /** Leaves for the provider. `afresh` has it ask who is there, even if it remembers. */
  async begin(afresh: boolean) {
    if (!isSecureContext) throw new Error("Signing in needs HTTPS. Open the portal by its https:// address.");
    const url = new URL((await this.discover()).authorization_endpoint ?? "about:blank");
    if (url.protocol !== "https:" && !(url.protocol === "http:" && isLoopback(url))) {
      throw new Error("The identity provider names no HTTPS address at which to sign in.");
    }
    const attempt: Attempt = {
      state: oauth.generateRandomState(),
      nonce: oauth.generateRandomNonce(),
      verifier: oauth.generateRandomCodeVerifier(),
      from: location.href,
    };
    const parameters = {
      response_type: "code",
      client_id: this.client.client_id,
      redirect_uri: this.redirect,
      scope: "openid email",
      state: attempt.state,
      nonce: attempt.nonce,
      code_challenge: await oauth.calculatePKCECodeChallenge(attempt.verifier),
      code_challenge_method: "S256",
      ...(afresh && { prompt: "login" }),
    };
    for (const [name, value] of Object.entries(parameters)) url.searchParams.set(name, value);
    sessionStorage.setItem(ATTEMPT, JSON.stringify(attempt));
    location.assign(url);
  }

  /** At the callback. It puts the address from which the user came in place of the one with the code. */
  async finish(): Promise<Tokens> {
    const callback = new URL(location.href);
    const attempt = JSON.parse(sessionStorage.getItem(ATTEMPT) ?? "null") as Attempt | null;
    sessionStorage.removeItem(ATTEMPT);
    history.replaceState(null, "", returnAddress(attempt?.from ?? "/", location.origin));
    if (!attempt) throw new Error("That sign-in was not begun in this tab, or is already used.");

    const { client, redirect, options } = this;
    const server = await this.discover();
    const code = oauth.validateAuthResponse(server, client, callback, attempt.state);
    const response = await oauth.authorizationCodeGrantRequest(
      server,
      client,
      oauth.None(),
      code,
      redirect,
      attempt.verifier,
      options,
    );
    return tokensOf(
      await oauth.processAuthorizationCodeResponse(server, client, response, { expectedNonce: attempt.nonce }),
    );
  }

  async renew(refresh: string): Promise<Tokens> {
    const server = await this.discover();
    const response = await oauth.refreshTokenGrantRequest(server, this.client, oauth.None(), refresh, this.options);
    return tokensOf(await oauth.processRefreshTokenResponse(server, this.client, response), refresh);
  }
}
