import type { ServerSummary } from "../../gen/ixward/registry/v1/session_pb";
import type { Tone } from "../../ui";

export function serverHealth(server: ServerSummary): { label: string; tone: Tone; meaning: string } {
  if (!server.reporting) {
    return { label: "Not reporting", tone: "bad", meaning: "It is down, or cannot reach this registry." };
  }
  if (!server.paired) {
    return {
      label: "Unpaired",
      tone: "bad",
      meaning: "It has no link to the other operator’s server, so it delivers no routes.",
    };
  }
  if (!server.complete) {
    return { label: "Loading routes", tone: "warn", meaning: "It still awaits the routes of some members." };
  }
  return { label: "Up", tone: "good", meaning: "It is paired, and has the routes of every member that it expects." };
}
