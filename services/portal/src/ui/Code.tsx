import { Check, Copy } from "lucide-react";
import { useEffect, useState, type ReactNode } from "react";
import { Button } from "./Button";

export const Mono = ({ children }: { children: ReactNode }) => <span className="mono">{children}</span>;

export const Muted = ({ children }: { children: ReactNode }) => <span className="muted">{children}</span>;

export const None = () => <Muted>–</Muted>;

function CopyButton({ text, label }: { text: string; label: string }) {
  const [copied, setCopied] = useState(false);
  useEffect(() => {
    if (!copied) return undefined;
    const timer = setTimeout(() => setCopied(false), 1500);
    return () => clearTimeout(timer);
  }, [copied]);
  // Other pages have no clipboard.
  if (!isSecureContext) return null;
  const name = copied ? "Copied" : `Copy ${label}`;
  const copy = () => void navigator.clipboard.writeText(text).then(() => setCopied(true));
  return <Button kind="quiet" small icon={copied ? Check : Copy} aria-label={name} title={name} onClick={copy} />;
}

export function CodeBlock({ label, children }: { label: string; children: string }) {
  return (
    <div className="code" role="group" aria-label={label}>
      <pre>{children}</pre>
      <CopyButton text={children} label={label.toLowerCase()} />
    </div>
  );
}

/** The start of a key or a hash, with the whole of it to copy. */
export function Digest({ value, label }: { value: string; label: string }) {
  return (
    <span className="digest">
      <span className="mono" title={value}>
        {value.length > 14 ? `${value.slice(0, 12)}…` : value}
      </span>
      <CopyButton text={value} label={label} />
    </span>
  );
}
