import { duration } from "../../text/format";

const HOUR = 3600;
const LONGEST = 168 * HOUR;
const USUAL = [
  { value: "1h", label: "1 hour", seconds: HOUR },
  { value: "6h", label: "6 hours", seconds: 6 * HOUR },
  { value: "1d", label: "1 day", seconds: 24 * HOUR },
  { value: "7d", label: "7 days", seconds: LONGEST },
];

/**
 * How long new rules may last. The default, whose value is "", never cuts short the seconds `left` to those in force.
 * It also stands for an `asked` value that is not on offer.
 */
export function durations(left: number, asked: string) {
  const unchanged = { value: "", label: `${duration(left)}, as now`, seconds: Math.min(Math.round(left), LONGEST) };
  const offered = left > HOUR ? [unchanged, ...USUAL] : USUAL;
  const known = offered.some(({ value }) => value === asked);
  return offered.map((option, index) => (index === 0 && !known ? { ...option, value: asked } : option));
}
