// Estimates a value all over the unit square from scattered samples.

export interface Sample {
  x: number;
  y: number;
  value: number;
}

const BINS = 20;
const NODES = 41;
/** Keeps a sample from making a spike, as the other parameters add noise. */
const SOFTENING = 0.05 ** 2;

/** Merges close samples, which bounds the cost however many trials there are. */
function binned(samples: Sample[]): Sample[] {
  const bins = new Map<number, Sample & { count: number }>();
  for (const { x, y, value } of samples) {
    const key = Math.round(x * BINS) * (BINS + 1) + Math.round(y * BINS);
    const bin = bins.get(key) ?? { x: 0, y: 0, value: 0, count: 0 };
    bins.set(key, { x: bin.x + x, y: bin.y + y, value: bin.value + value, count: bin.count + 1 });
  }
  return [...bins.values()].map(({ x, y, value, count }) => ({ x: x / count, y: y / count, value: value / count }));
}

function weightedMean(samples: Sample[], x: number, y: number): number {
  let sum = 0;
  let weights = 0;
  for (const sample of samples) {
    const squared = (sample.x - x) ** 2 + (sample.y - y) ** 2 + SOFTENING;
    const weight = 1 / (squared * squared);
    sum += weight * sample.value;
    weights += weight;
  }
  return sum / weights;
}

/** Weighs the samples by inverse distance on a grid, and is linear between its nodes. */
export function surface(samples: Sample[]): (x: number, y: number) => number {
  const merged = binned(samples);
  const last = NODES - 1;
  const grid = Float64Array.from({ length: NODES * NODES }, (_, at) =>
    weightedMean(merged, (at % NODES) / last, Math.floor(at / NODES) / last),
  );
  const along = (at: number, share: number) => (grid[at] ?? 0) * (1 - share) + (grid[at + 1] ?? 0) * share;
  return (x, y) => {
    const column = Math.min(last - 1, Math.floor(x * last));
    const row = Math.min(last - 1, Math.floor(y * last));
    const across = x * last - column;
    const up = y * last - row;
    return along(row * NODES + column, across) * (1 - up) + along((row + 1) * NODES + column, across) * up;
  };
}
