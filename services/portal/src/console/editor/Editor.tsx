import { useRef, useState, type ReactNode } from "react";
import type { Remark } from "../../gen/ixward/agent/v1/text_pb";
import { Button, ErrorNotice, Notice, sentence, type Remote } from "../../ui";
import type { Edits } from "./draft";
import { blockOf, numbersAround } from "./gutter";

const LINES = { least: 12, most: 28 };
const WARNINGS_SHOWN = 5;

interface Props {
  label: string;
  text: string;
  onChange: (text: string) => void;
  readOnly?: boolean;
  /** The agent's reading of the text. */
  check: Remote<{ mistake?: Remark; warnings?: Remark[] }>;
  /** What to say of a text with no mistake. */
  children?: ReactNode;
}

/** A file with line numbers, and under it what the agent makes of it. Tab leaves it, as in any field. */
export function Editor({ label, text, onChange, readOnly, check, children }: Props) {
  const area = useRef<HTMLTextAreaElement>(null);
  const gutter = useRef<HTMLPreElement>(null);
  const lines = text.split(/\r?\n/);
  const { mistake, warnings = [] } = check.data ?? {};
  const faulty = Math.min(mistake?.line ?? 0, lines.length);
  const [top, setTop] = useState(0);
  const { skipped, before, marked, after } = numbersAround(top, lines.length, faulty);

  const scrolled = (field: HTMLTextAreaElement) => {
    gutter.current?.style.setProperty("top", `${-field.scrollTop}px`);
    setTop(blockOf(field.scrollTop / parseFloat(getComputedStyle(field).lineHeight)));
  };
  const goTo = (line: number) => {
    const field = area.current;
    if (!field) return;
    const start = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
    field.focus();
    field.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    field.scrollTop = ((line - 4) * field.scrollHeight) / Math.max(lines.length, field.rows);
  };
  const remark = ({ line, message }: Remark, tone: "bad" | "warn") => (
    <Notice
      key={message}
      tone={tone}
      action={
        line > 0 && (
          <Button small onClick={() => goTo(line)}>
            Line {line}
          </Button>
        )
      }
    >
      <span className="lines">{sentence(message)}</span>
    </Notice>
  );

  return (
    <>
      <div className="editor">
        <div aria-hidden>
          <pre ref={gutter} style={{ marginTop: `${skipped}lh` }}>
            {before}
            {marked && <mark>{marked}</mark>}
            {after}
          </pre>
        </div>
        <textarea
          ref={area}
          aria-label={label}
          aria-invalid={mistake !== undefined}
          autoComplete="off"
          autoCapitalize="off"
          autoCorrect="off"
          spellCheck={false}
          wrap="off"
          rows={Math.max(LINES.least, Math.min(LINES.most, lines.length + 1))}
          readOnly={readOnly}
          value={text}
          onChange={(event) => onChange(event.target.value)}
          onScroll={(event) => scrolled(event.currentTarget)}
        />
      </div>
      <ErrorNotice error={check.error} />
      {mistake && remark(mistake, "bad")}
      {warnings.slice(0, WARNINGS_SHOWN).map((warning) => remark(warning, "warn"))}
      {warnings.length > WARNINGS_SHOWN && <p className="muted">There are further warnings.</p>}
      {!mistake && !check.error && children}
    </>
  );
}

export function Overtaken({ edits, title }: { edits: Edits; title?: string }) {
  if (!edits.overtaken) return null;
  return (
    <Notice
      tone="warn"
      title={title ?? "Someone else changed this while you were editing"}
      action={
        <Button small onClick={edits.rebase}>
          Keep mine
        </Button>
      }
    >
      Discard your changes to see the new text, or keep yours to replace it.
    </Notice>
  );
}
