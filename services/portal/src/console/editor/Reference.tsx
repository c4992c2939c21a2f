import { Card, CodeBlock, Facts } from "../../ui";

/** Beside an editor: an example, and what each key takes. */
export function Reference({ about, example, keys }: { about: string; example: string; keys: Record<string, string> }) {
  return (
    <Card title="How to write it">
      <p>{about}</p>
      <CodeBlock label="Example">{example}</CodeBlock>
      <div className="keys">
        <Facts facts={keys} />
      </div>
    </Card>
  );
}
