import { createContext, use } from "react";
import { AgentService } from "../gen/ixward/agent/v1/agent_pb";
import { AuditService } from "../gen/ixward/agent/v1/audit_pb";
import { ConsoleService, type GetOverviewResponse } from "../gen/ixward/agent/v1/console_pb";
import { ContractService } from "../gen/ixward/agent/v1/contract_pb";
import { ClientService } from "../gen/ixward/splitbox/v1/client_pb";
import { LinkService } from "../gen/ixward/surelink/v1/link_pb";
import { useCall } from "../ui";

/** Milliseconds between reads. Pages poll, as a browser has only six connections to the agent for all its tabs. */
export const REFRESH = { live: 1000, steady: 3000, slow: 10_000 };

export const OfferContext = createContext<GetOverviewResponse | undefined>(undefined);

/** What this agent has, and whether it lets the console change anything. */
export function useOffer() {
  const offer = use(OfferContext);
  if (!offer) throw new Error("a page was drawn before signing in");
  return offer;
}

export const useOverview = () => useCall(ConsoleService.method.getOverview, {}, { refresh: REFRESH.steady });

export const useStatus = () => useCall(AgentService.method.getStatus, {}, { refresh: REFRESH.steady });

export const useContracts = (refresh = REFRESH.live) =>
  useCall(ContractService.method.listContracts, {}, { refresh, enabled: !useOffer().filterAbsent });

export const useAudits = (refresh = REFRESH.steady) =>
  useCall(AuditService.method.listAudits, {}, { refresh, enabled: !useOffer().filterAbsent });

export const useSplitbox = (refresh = REFRESH.steady) =>
  useCall(ClientService.method.getStatus, {}, { refresh, enabled: !useOffer().splitboxAbsent });

export const useSurelinks = (refresh = REFRESH.live) =>
  useCall(LinkService.method.getStatus, {}, { refresh, enabled: !useOffer().surelinkAbsent });
