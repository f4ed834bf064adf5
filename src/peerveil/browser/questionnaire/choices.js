/** A yes or no is 1 or 0. A choice has a bit for each of its options, the first lowest. */

import { fold } from "../report/lineage.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Quantity } from "../report/types.js" */

/** What a multiple choice with no tick is called. It is an answer, and no blank. */
export const NONE = "None of these";

/** A number has none. @param {Quantity} quantity */
export const optionsOf = ({ kind, choices = [] }) => (kind === "yes-no" ? ["Yes", "No"] : choices);

/** @param {Quantity} quantity @param {Exact} value */
export function ticksOf(quantity, { n, d }) {
  const bits = quantity.kind === "yes-no" ? 2n - n / d : n / d;
  return optionsOf(quantity).filter((_, place) => (bits >> BigInt(place)) & 1n);
}

/** @param {Quantity} quantity @param {string[]} ticks Among its options. @returns {Exact} */
export function valueOfTicks(quantity, ticks) {
  const bits = optionsOf(quantity).reduce(
    (sum, option, place) => sum | (BigInt(ticks.includes(option)) << BigInt(place)),
    0n,
  );
  return { n: quantity.kind === "yes-no" ? bits & 1n : bits, d: 1n };
}

/** @param {Quantity} quantity @param {Exact} value */
export const choiceInWords = (quantity, value) => ticksOf(quantity, value).join("; ") || NONE;

/** @param {Quantity} quantity */
const scaleOf = ({ unit, kind, multiple, choices = [] }) =>
  JSON.stringify([unit, kind, multiple, choices.map(fold)]);

/** Whether a value means the same for both. @type {(a: Quantity, b: Quantity) => boolean} */
export const haveSameScale = (a, b) => scaleOf(a) === scaleOf(b);
