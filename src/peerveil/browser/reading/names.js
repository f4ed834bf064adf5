/** What a text names: by name or id, with or without a unit behind it, or with one option of a multiple choice. */

import { askedOf } from "../questionnaire/asked.js";
import { isYesOrNo, optionNamed } from "./choices.js";
import { askedIn, isUnitFor, splitEnding } from "./mentions.js";
import { key, likenessTo } from "./text.js";
import { parseUnit } from "./units.js";

/** @import { Kpi, Programme } from "../protocol/types.js" */
/**
 * @typedef {object} Named
 * @property {Kpi} kpi A question or a KPI. One with a formula is worked out, and so never read.
 * @property {string} unit What it is asked in.
 * @property {string} ending The unit that the text gives with the name.
 * @property {boolean} isExact Whether that is none, or its own.
 * @property {string} [option] The one that the text asks about.
 */

const ALIKE = 0.8;
const MARKUP = /<[^<>]*>|&nbsp;|\p{Cc}\[[\d;]*m/gu;
const BEFORE_OPTION = /[:[(/|._>\u2013\u2014-]/g;

/** @param {Programme} programme */
export const workedOutOf = ({ kpis }) => kpis.filter(({ formula }) => formula);

/** @type {(kpi: Kpi, option?: string) => Named} */
export const exactly = (kpi, option) => ({ kpi, unit: askedIn(kpi), ending: "", isExact: true, option });

/** The ways to read a text as a name and an option, as in "Fuels: Gas" and "Fuels [Gas]". @param {string} text */
export const splitOption = (text) =>
  [...text.matchAll(BEFORE_OPTION)].map(({ 0: sign, index }) => {
    const rest = text.slice(index + 1);
    return [text.slice(0, index), "[(".includes(sign) ? rest.replace(/[)\]]$/, "") : rest];
  });

/** A name goes before an id, and what is asked before what is worked out. @param {Programme} programme @returns {(text: string) => Named | undefined} */
export function matcherOf(programme) {
  const byKey = new Map(
    [workedOutOf(programme), askedOf(programme)].flatMap((list) => [
      ...list.flatMap((kpi) => (kpi.id ? [/** @type {const} */ ([key(kpi.id), kpi])] : [])),
      ...list.map((kpi) => /** @type {const} */ ([key(kpi.name), kpi])),
    ]),
  );
  const hasMultiple = [...byKey.values()].some(({ multiple }) => multiple);
  /** @param {string} text @returns {Named | undefined} */
  function match(text) {
    const whole = byKey.get(key(text)) ?? byKey.get(key(text).replace(/^\*+|[:*]+$/g, ""));
    if (whole) return exactly(whole);
    for (const [name, rest] of hasMultiple ? splitOption(text) : []) {
      const kpi = byKey.get(key(name));
      const option = kpi?.multiple ? optionNamed(kpi, rest) : undefined;
      if (kpi && option) return exactly(kpi, option);
    }
    for (const [name, ending] of splitEnding(text).reverse()) {
      const kpi = byKey.get(key(name));
      if (kpi?.kind === "yes-no" && /\//.test(ending) && ending.split("/").every(isYesOrNo))
        return exactly(kpi);
      if (!kpi || kpi.kind) continue;
      const isExact = key(ending) === key(kpi.unit);
      if (isExact || isUnitFor(ending, parseUnit(askedIn(kpi))))
        return { kpi, unit: askedIn(kpi), ending, isExact };
    }
    return undefined;
  }
  /** @type {Map<string, Named | undefined>} */
  const seen = new Map();
  return (text) => {
    if (!seen.has(text)) seen.set(text, text && text.length < 500 ? match(text.trim()) : undefined);
    return seen.get(text);
  };
}

/** Finds the name that a text is probably a misspelling of. @param {string[]} names @returns {(text: string) => string | undefined} */
export function spellerOf(names) {
  const measures = names.map((name) => ({ name, length: key(name).length, likeness: likenessTo(name) }));
  /** @param {string} name */
  function closest(name) {
    const near = measures.filter(
      ({ length }) => 2 * Math.min(length, name.length) >= ALIKE * (length + name.length),
    );
    const scores = near.map(({ likeness }) => likeness(name));
    const best = Math.max(...scores);
    return best >= ALIKE ? near[scores.indexOf(best)].name : undefined;
  }
  // A name may be followed by a unit, a remark or a second line, or stand in the markup of an export.
  return (text) =>
    closest(key(text)) ?? closest(key(text.replace(MARKUP, "").replace(/[([\n].*| in .*/s, "")));
}
