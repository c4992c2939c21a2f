/** In lines: more than a screen shows. */
const BLOCK = 200;

export const blockOf = (line: number) => Math.floor(line / BLOCK);

/** The line numbers of a block and its neighbours. Laying out all those of a long file takes as long as its text. */
export function numbersAround(block: number, lines: number, faulty: number) {
  const skipped = Math.max(0, (block - 1) * BLOCK);
  const length = Math.min(lines, (block + 2) * BLOCK) - skipped;
  const numbers = Array.from({ length }, (_, index) => skipped + index + 1);
  const text = (wanted: (line: number) => boolean) =>
    numbers
      .filter(wanted)
      .map((line) => `${line}\n`)
      .join("");
  return {
    skipped,
    before: text((line) => line < faulty),
    marked: text((line) => line === faulty),
    after: text((line) => line > faulty),
  };
}
