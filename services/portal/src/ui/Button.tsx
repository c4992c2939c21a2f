import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { Link } from "react-router";

export interface ButtonLook {
  kind?: "primary" | "danger" | "quiet";
  small?: boolean;
  icon?: LucideIcon;
}

const classes = ({ kind, small }: ButtonLook) => ["button", kind, small && "small"].filter(Boolean).join(" ");

/** A busy button ignores clicks but keeps the focus, which a disabled one would lose. */
export function Button({
  kind,
  small,
  icon: Icon,
  busy,
  children,
  onClick,
  ...rest
}: ButtonLook & ComponentProps<"button"> & { busy?: boolean }) {
  return (
    <button
      type="button"
      className={classes({ kind, small })}
      aria-disabled={busy}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {busy ? <LoaderCircle className="spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function LinkButton({ kind, small, icon: Icon, children, ...rest }: ButtonLook & ComponentProps<typeof Link>) {
  return (
    <Link className={classes({ kind, small })} {...rest}>
      {Icon && <Icon />}
      {children}
    </Link>
  );
}
