export interface Config {
  issuer: string;
  clientId: string;
  /** The operator's. */
  name: string;
  role: "exchange" | "partner";
  /** Where members reach the registry, as in "registry.exchange.example:443". */
  registry: string;
}

export async function fetchConfig(): Promise<Config> {
  const response = await fetch("/config.json");
  if (!response.ok) throw new Error(`the portal's configuration could not be read (HTTP ${response.status})`);
  return (await response.json()) as Config;
}
