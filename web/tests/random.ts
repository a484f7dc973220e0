/** A seeded source of numbers from 0 to 1. */
export function seeded(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

const AWKWARD = [
  ..."ab1 ,'\"\\\n\r\t$#:~-[](){}&*!|>%@`é\u00a0\u0085\u2028",
  "null",
  "Null",
  "true",
  "0.10",
  "$'\\r'",
  "---",
];

/** Short lists of texts that notations and YAML are apt to misread. */
export function awkwardLists(count: number): string[][] {
  const random = seeded(1);
  const some = <T>(least: number, make: () => T) => Array.from({ length: least + Math.floor(random() * 4) }, make);
  const piece = () => AWKWARD[Math.floor(random() * AWKWARD.length)];
  return Array.from({ length: count }, () => some(1, () => some(0, piece).join("")));
}
