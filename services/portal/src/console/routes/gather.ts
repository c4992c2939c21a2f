export interface Found<Row> {
  rows: Row[];
  nextPageToken: string;
}

/** The agent stops a search when its time is up. This asks it to go on, until `wanted` rows or the end have come. */
export async function gather<Answer extends Found<unknown> & { partial: boolean }>(
  ask: (pageToken: string, pageSize: number) => Promise<Answer>,
  pageToken: string,
  pageSize: number,
  wanted = pageSize,
): Promise<Answer> {
  let answer = await ask(pageToken, pageSize);
  while (answer.partial && answer.nextPageToken && answer.rows.length < wanted) {
    const more = await ask(answer.nextPageToken, pageSize - answer.rows.length);
    answer = { ...more, rows: [...answer.rows, ...more.rows] };
  }
  return answer;
}
