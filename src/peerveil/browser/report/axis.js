/** A chart's scale. Positions are worked out exactly, so that 10^13 and 10^13 + 1 are drawn apart. */

import {
  abs,
  compare,
  exact,
  magnitude,
  minus,
  over,
  plus,
  powerOfTen,
  rounded,
  times,
  toNumber,
} from "./exact.js";
import { written } from "./notation.js";

/** @import { Comparison } from "./comparison.js" */
/** @import { Exact } from "./exact.js" */

const MARGIN = exact("1/12");

/** @param {(Exact | undefined)[]} values At least one is defined. @returns {[Exact, Exact]} */
export function extent(values) {
  const sorted = values.flatMap((value) => value ?? []).sort(compare);
  return [sorted[0], sorted[sorted.length - 1]];
}

/**
 * @param {[Exact, Exact]} ends @param {Comparison} comparison
 * @returns {{ place: (value: Exact) => number, ticks: { place: number, label: string }[] }} Places from 0 to 1.
 */
export function axis([lowest, highest], { kpi, notation }) {
  const flat = compare(lowest, highest) === 0;
  const margin = flat
    ? plus(powerOfTen(-kpi.decimals), times(abs(lowest), MARGIN))
    : times(minus(highest, lowest), MARGIN);
  const start = minus(lowest, margin);
  const length = minus(plus(highest, margin), start);
  /** @param {Exact} value */
  const place = (value) => toNumber(over(minus(value, start), length));

  // The smallest step of 1, 2 or 5 times a power of ten that is over a fifth of the axis: two to five ticks.
  const least = over(length, exact(5));
  const lead = magnitude(least);
  const factor = [2, 5].find((size) => compare(times(exact(size), powerOfTen(lead)), least) > 0) ?? 1;
  const exponent = factor === 1 ? lead + 1 : lead;
  const step = times(exact(factor), powerOfTen(exponent));
  const first = rounded(over(start, step), 0);
  const power = exponent < 6 ? notation.power : Math.min(exponent - (exponent % 3), 12);
  const ticks = [0n, 1n, 2n, 3n, 4n, 5n]
    .map((index) => times(step, { n: first + index, d: 1n }))
    .map((value) => ({
      place: place(value),
      label: written(value, { power, places: Math.max(power - exponent, 0), decimals: -power }),
    }))
    .filter((tick) => tick.place >= 0 && tick.place <= 1);
  // Long labels would run into each other on a phone.
  const crowded = ticks.some(({ label }) => label.length > 8);
  return {
    place,
    ticks: crowded ? ticks.filter((_, index) => index === 0 || index === ticks.length - 1) : ticks,
  };
}
