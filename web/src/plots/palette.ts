import type { Dimension } from "../model/dimension";
import type { Tone } from "../model/states";

export type Palette = Record<Tone | "text" | "muted" | "line" | "surface" | "font", string> & {
  /** From the best value's colour to the worst's. */
  ramp: string[];
  /** From the greatest value's colour to the least's, where neither is better. */
  amounts: string[];
  /** For telling a few trials apart. */
  series: string[];
};

/** The present theme's colours, from styles/tokens.css. */
export function readPalette(): Palette {
  const style = getComputedStyle(document.documentElement);
  const read = (name: string) => style.getPropertyValue(`--${name}`).trim();
  return {
    accent: read("accent-mark"),
    good: read("good-mark"),
    warn: read("warn-mark"),
    bad: read("bad-mark"),
    neutral: read("neutral-mark"),
    text: read("text"),
    muted: read("muted"),
    line: read("line"),
    surface: read("surface"),
    font: read("font"),
    ramp: read("ramp").split(/\s*,\s*/),
    amounts: read("amounts").split(/\s*,\s*/),
    series: Array.from({ length: SERIES_COLOURS }, (_, position) => read(`series-${position}`)),
  };
}

export const SERIES_COLOURS = 8;

/** Keeps rounding from scattering a plateau over the two bands that meet at its rank. */
const NUDGE = 1e-6;

/** The colour of a rank from 0 to 1. Colouring by rank keeps an outlier from washing out the rest. */
export function shade(palette: Palette, metric: Dimension, rank: number): string {
  const ramp = metric.direction ? palette.ramp : palette.amounts;
  return ramp[Math.min(ramp.length - 1, Math.floor(rank * ramp.length + NUDGE))] ?? "";
}
