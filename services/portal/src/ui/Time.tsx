import { useEffect, useState } from "react";
import { relative, timestamp } from "../text/format";
import { None } from "./Code";

const TICK_MS = 5000;

/** Seconds since the Unix epoch. The component is drawn again as they pass. */
export function useNow() {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), TICK_MS);
    return () => clearInterval(timer);
  }, []);
  return Date.now() / 1000;
}

/** `at` is in seconds since the Unix epoch, and 0 is none. */
export function Time({ at, exact }: { at: number | bigint; exact?: boolean }) {
  const now = useNow();
  if (!at) return <None />;
  return (
    <span className="time" title={exact ? relative(at, now) : `${timestamp(at)} UTC`}>
      {exact ? timestamp(at) : relative(at, now)}
    </span>
  );
}
