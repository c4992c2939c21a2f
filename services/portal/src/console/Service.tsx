import { BrickWall, Shield, Waypoints } from "lucide-react";
import type { ReactNode } from "react";
import { Async, Card, Empty, type Remote } from "../ui";
import { useOffer } from "./api";
import { Advice } from "./cells";

const SERVICES = {
  filter: { title: "The DDoS filter is not set up", icon: Shield },
  splitbox: { title: "SplitBox is not set up", icon: BrickWall },
  surelink: { title: "Surelinks are not set up", icon: Waypoints },
};

interface Props<T> {
  name: keyof typeof SERVICES;
  of: Remote<T>;
  children: (data: T) => ReactNode;
}

/** Like Async, for a service that a member need not use. */
export function Service<T>({ name, of, children }: Props<T>) {
  const absent = useOffer()[`${name}Absent`];
  if (!absent) return <Async of={of}>{children}</Async>;
  return (
    <Card>
      <Empty {...SERVICES[name]}>
        <Advice>{absent}</Advice>
      </Empty>
    </Card>
  );
}
