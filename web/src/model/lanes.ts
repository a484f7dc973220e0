// Laying runs out in time, so that the lanes show how busy the workers were.

export interface Run {
  start: number;
  end: number;
}

/** The service gives times in whole seconds. */
export const RESOLUTION_MILLISECONDS = 1000;

/** Moments of one lane that fall in the same second share it evenly, which gives the shortest runs a width too. */
function spread<R extends Run>(lane: R[]): R[] {
  const moments = new Map<number, { count: number; used: number }>();
  for (const time of lane.flatMap(({ start, end }) => [start, end]))
    moments.set(time, { count: (moments.get(time)?.count ?? 0) + 1, used: 0 });
  function next(time: number, isEnd: boolean): number {
    const second = moments.get(time) ?? { count: 1, used: 0 };
    return time + (RESOLUTION_MILLISECONDS * (second.used++ + Number(isEnd))) / second.count;
  }
  return lane.map((run) => ({ ...run, start: next(run.start, false), end: next(run.end, true) }));
}

/** Runs get different lanes only if they are known to have overlapped. */
export function lanesOf<R extends Run>(runs: R[]): R[][] {
  const lanes: R[][] = [];
  for (const run of [...runs].sort((a, b) => a.start - b.start || a.end - b.end)) {
    const free = lanes.find((lane) => (lane.at(-1)?.end ?? 0) <= run.start);
    if (free) free.push(run);
    else lanes.push([run]);
  }
  return lanes.map(spread);
}
