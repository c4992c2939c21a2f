import type { Member } from "../gen/ixward/agent/v1/agent_pb";
import { format, Muted, None, sentence } from "../ui";

export function Network({ member }: { member: Pick<Member, "asn" | "name"> | undefined }) {
  if (!member) return <None />;
  return (
    <>
      {format.asn(member.asn)} <Muted>{member.name}</Muted>
    </>
  );
}

/** Words that wrap only between each other, such as communities. Past `most`, the rest are counted. */
export function Words({ words, most = Infinity }: { words: string[]; most?: number }) {
  if (words.length === 0) return <None />;
  return (
    <span className="words">
      {words.slice(0, most).map((word, index) => (
        <span key={index}>{word} </span>
      ))}
      {words.length > most && <Muted>+{words.length - most}</Muted>}
    </span>
  );
}

/** A message of the agent's, in which keys and commands stand between backticks. */
export const Advice = ({ children }: { children: string }) =>
  sentence(children)
    .split("`")
    .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
