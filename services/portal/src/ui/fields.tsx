import { useId, type ComponentProps, type ReactNode } from "react";

export interface Option {
  value: string;
  label: string;
}

interface Labelled {
  label: string;
  hint?: ReactNode;
}

function Field({
  label,
  hint,
  children,
}: Labelled & { children: (link: { id: string; "aria-describedby"?: string }) => ReactNode }) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      {hint && <p id={`${id}-hint`}>{hint}</p>}
    </div>
  );
}

const VERBATIM = { autoComplete: "off", autoCapitalize: "off", spellCheck: false };

export function TextField({ label, hint, mono, ...input }: Labelled & ComponentProps<"input"> & { mono?: boolean }) {
  return (
    <Field label={label} hint={hint}>
      {(link) => <input {...VERBATIM} className={mono ? "mono" : undefined} {...link} {...input} />}
    </Field>
  );
}

export function SelectField({
  label,
  hint,
  options,
  ...select
}: Labelled & ComponentProps<"select"> & { options: Option[] }) {
  return (
    <Field label={label} hint={hint}>
      {(link) => (
        <select {...link} {...select}>
          {options.map((option) => (
            <option key={option.value} value={option.value}>
              {option.label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

/** With `tile` it is a large target, for a choice among templates. */
export function Checkbox({ label, hint, tile, ...input }: Labelled & ComponentProps<"input"> & { tile?: boolean }) {
  const id = useId();
  return (
    <label className={tile ? "check tile" : "check"}>
      <input type="checkbox" aria-labelledby={id} aria-describedby={hint ? `${id}-hint` : undefined} {...input} />
      <span id={id}>{label}</span>
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </label>
  );
}
