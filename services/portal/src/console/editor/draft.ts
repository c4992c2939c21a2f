import { useEffect, useState } from "react";

const TYPING_PAUSE_MS = 300;

interface Draft {
  text: string;
  /** Names the text that the edits began from. */
  base: string;
}

/** Edits outlast a visit to another page, and a session. They stay out of the address and of the browser's storage. */
const drafts = new Map<string, Draft>();

addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

/** Edits to `saved`, whose version is `revision`. */
export function useDraft(name: string, saved: string, revision = saved) {
  const [draft, setDraft] = useState(drafts.get(name));
  const keep = (draft?: Draft) => {
    if (draft) drafts.set(name, draft);
    else drafts.delete(name);
    setDraft(draft);
  };
  const base = draft?.base ?? revision;
  return {
    text: draft?.text ?? saved,
    base,
    changed: draft !== undefined,
    /** Someone else has saved another text since the edits began. */
    overtaken: base !== revision && draft?.text !== saved,
    edit: (text: string) => keep(text === saved ? undefined : { text, base }),
    discard: () => keep(),
    /** Takes the edits as replacing the text that is saved now. */
    rebase: () => keep(draft && { ...draft, base: revision }),
  };
}

export type Edits = ReturnType<typeof useDraft>;

/** The text as it was when typing last paused. */
export function useSettled(text: string) {
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return settled;
}
