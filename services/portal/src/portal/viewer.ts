import { createContext, use } from "react";
import { Role, type User } from "../gen/ixward/registry/v1/access_pb";
import { RegistryService } from "../gen/ixward/registry/v1/registry_pb";
import type { Config } from "./config";

export const registry = RegistryService.method;

export const REFRESH = {
  live: { refresh: 3000 },
  slow: { refresh: 30_000 },
  list: { refresh: 5000, keepPrevious: true },
};

/** What to offer a user. It grants nothing: the registry judges every call. */
export function viewerOf(config: Config, user: User) {
  return {
    config,
    user,
    atExchange: config.role === "exchange",
    otherOperator: config.role === "exchange" ? "partner" : "exchange",
    isStaff: user.role !== Role.MEMBER_ADMIN,
    isOperatorAdmin: user.role === Role.OPERATOR_ADMIN,
    /** Of the operator, or of a member. */
    isAdmin: user.role !== Role.READ_ONLY,
  };
}

export type Viewer = ReturnType<typeof viewerOf>;

export const ViewerContext = createContext<Viewer | undefined>(undefined);

export function useViewer(): Viewer {
  const viewer = use(ViewerContext);
  if (!viewer) throw new Error("a page was drawn before signing in");
  return viewer;
}

export const productName = ({ role }: Config) => (role === "exchange" ? "Exchange portal" : "Partner portal");

const ROLE_NAMES: Partial<Record<Role, string>> = {
  [Role.OPERATOR_ADMIN]: "Operator admin",
  [Role.MEMBER_ADMIN]: "Member admin",
  [Role.READ_ONLY]: "Read-only",
};

export const roleName = (role: Role) => ROLE_NAMES[role] ?? "No role";
