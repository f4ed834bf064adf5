/** How a member's choice compares with what the others chose. */

import { NONE, optionsOf } from "../questionnaire/choices.js";
import { fold } from "./lineage.js";
import { TICK_NOISE, marginOfShares, shareOf } from "./shares.js";

/** @import { Point } from "./comparison.js" */
/** @import { Share } from "./shares.js" */
/** @typedef {Share & { option: string, ticks: number }} OptionShare */

/** In the programme's order. None where they are withheld. @param {Point} point @returns {OptionShare[]} */
export function sharesOf({ kpi, released: { shares, answers } }, places = 0) {
  if (!shares || !answers) return [];
  const counts = new Map(Object.entries(shares));
  return optionsOf(kpi).map((option) => {
    const ticks = counts.get(option) ?? 0;
    return { option, ticks, ...shareOf(ticks, answers, places) };
  });
}

/** Finds an option's share, also in a period that spelt it otherwise. @param {Point} point */
export function shareFinder(point) {
  const shares = new Map(sharesOf(point).map((share) => [fold(share.option), share]));
  return (/** @type {string} */ option) => shares.get(fold(option));
}

/** Several if they tie, and none if each has few. @param {Point} point */
export function mostChosen(point) {
  const shares = sharesOf(point);
  const most = Math.max(...shares.map(({ ticks }) => ticks));
  return shares.filter(({ ticks, note }) => ticks === most && note !== "few");
}

/**
 * Whether clearly more members chose another option. Both counts are blurred, so the gap must exceed both margins.
 * It is undefined for a multiple choice, and without an answer or shares. @param {Point} point
 */
export function isOutnumbered(point) {
  const own = point.chosen?.length === 1 && !point.kpi.multiple && shareFinder(point)(point.chosen[0]);
  if (!own) return undefined;
  const [most = own] = mostChosen(point);
  return most.ticks - own.ticks > (point.entry.release.protected ? 2 * TICK_NOISE : 0);
}

/** Of each share, in percentage points. @param {Point} point */
export const shareMarginOf = ({ entry, released: { shares, answers } }) =>
  entry.release.protected && shares && answers ? marginOfShares(answers) : undefined;

/** @param {Share} share */
export const shareInWords = ({ percent, note }) => note || `${percent}%`;

/** @param {string[]} chosen */
export const chosenInWords = (chosen) => chosen.join("; ") || NONE;
