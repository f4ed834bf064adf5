/** Answers as they will be sealed, and the reasons to look again. It mirrors `peerveil.member.draft`. */

import { abs, compare, exact, times } from "../report/exact.js";
import { round, within } from "./record.js";
import { rules } from "./rules.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Past } from "./history.js" */
/** @import { Answers, Kpi } from "./types.js" */

/**
 * Whether the answer is the member's first, or differs from its last and from the last that counted.
 * @param {Kpi} kpi @param {Exact} value @param {Past[]} earlier @param {boolean} assumeChanged
 */
function isChanged(kpi, value, earlier, assumeChanged) {
  for (const { answers, kpis, leftOut } of earlier.toReversed()) {
    if (!answers) return assumeChanged;
    const last = answers.get(kpi.name);
    const then = kpis.find(({ name }) => name === kpi.name);
    if (!last || !then) continue;
    // A programme that adds decimals must not make the same figure look new.
    if (!compare(round(kpi, last), value) || !compare(round(then, value), last)) return false;
    if (!leftOut) break;
  }
  return true;
}

/** @type {(a: Answers, b: Answers) => boolean} */
const areSame = (a, b) =>
  a.size === b.size && [...a].every(([name, value]) => b.has(name) && !compare(value, b.get(name) ?? value));

/** @type {(a: Exact, b: Exact) => boolean} */
const dwarfs = (a, b) => b.n !== 0n && compare(abs(a), times(abs(b), exact(rules.far_from_last))) >= 0;

/** @param {Kpi} kpi @param {Exact} given @param {Past[]} earlier */
export function remarksOn(kpi, given, earlier) {
  const value = round(kpi, given);
  const last = earlier.at(-1)?.answers?.get(kpi.name);
  return {
    rounded: compare(value, given) !== 0,
    unusual: kpi.usual !== null && !within(value, kpi.usual),
    far: last !== undefined && (dwarfs(value, last) || dwarfs(last, value)),
  };
}

/** @param {Kpi[]} kpis @param {Answers} given @param {Past[]} earlier The history without this period. */
export function makeDraft(kpis, given, earlier, assumeChanged = false) {
  /** @type {Answers} */
  const answers = new Map();
  /** @type {Set<string>} */
  const changed = new Set();
  for (const kpi of kpis) {
    const value = given.get(kpi.name);
    if (!value) continue;
    answers.set(kpi.name, round(kpi, value));
    if (isChanged(kpi, round(kpi, value), earlier, assumeChanged)) changed.add(kpi.name);
  }
  const same = earlier.findLast((past) => answers.size && past.answers && areSame(past.answers, answers));
  return { answers, changed, sameAs: same?.period ?? null, historyLost: earlier.at(-1)?.answers === null };
}
