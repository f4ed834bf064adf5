/** Which KPI a text names: by name or id, with or without a unit behind it. */

import { askedIn, isUnitFor, splitEnding } from "./mentions.js";
import { key, likenessTo } from "./text.js";
import { parseUnit } from "./units.js";

/** @import { Kpi } from "../protocol/types.js" */
/**
 * @typedef {object} Named
 * @property {Kpi} kpi
 * @property {string} unit What it is asked in.
 * @property {string} ending The unit that the text gives with the name.
 * @property {boolean} isExact Whether that is none, or the KPI's own.
 */

const ALIKE = 0.8;
const MARKUP = /<[^<>]*>|&nbsp;|\p{Cc}\[[\d;]*m/gu;

/** @param {Kpi[]} kpis @returns {(text: string) => Named | undefined} */
export function matcherOf(kpis) {
  const byKey = new Map([
    ...kpis.flatMap((kpi) => (kpi.id ? [/** @type {const} */ ([key(kpi.id), kpi])] : [])),
    ...kpis.map((kpi) => /** @type {const} */ ([key(kpi.name), kpi])),
  ]);
  /** @param {string} text @returns {Named | undefined} */
  function match(text) {
    const whole = byKey.get(key(text)) ?? byKey.get(key(text).replace(/^\*+|[:*]+$/g, ""));
    if (whole) return { kpi: whole, unit: askedIn(whole), ending: "", isExact: true };
    for (const [name, ending] of splitEnding(text).reverse()) {
      const kpi = byKey.get(key(name));
      const isExact = key(ending) === key(kpi?.unit ?? "");
      if (kpi && (isExact || isUnitFor(ending, parseUnit(askedIn(kpi)))))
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

/** Finds the KPI that a text is probably a misspelling of. @param {Kpi[]} kpis @returns {(text: string) => Kpi | undefined} */
export function spellerOf(kpis) {
  const measures = kpis.map((kpi) => ({ kpi, length: key(kpi.name).length, likeness: likenessTo(kpi.name) }));
  /** @param {string} name */
  function closest(name) {
    const near = measures.filter(
      ({ length }) => 2 * Math.min(length, name.length) >= ALIKE * (length + name.length),
    );
    const scores = near.map(({ likeness }) => likeness(name));
    const best = Math.max(...scores);
    return best >= ALIKE ? near[scores.indexOf(best)].kpi : undefined;
  }
  // A name may be followed by a unit, a remark or a second line, or stand in the markup of an export.
  return (text) =>
    closest(key(text)) ?? closest(key(text.replace(MARKUP, "").replace(/[([\n].*| in .*/s, "")));
}
