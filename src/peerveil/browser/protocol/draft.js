/** Answers as they will be sealed, and the reasons to look again. It mirrors `peerveil.member.draft`. */

import { abs, compare, exact, times } from "../report/exact.js";
import { changedAnswers } from "./changes.js";
import { round, within } from "./record.js";
import { rules } from "./rules.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Earlier, Past } from "./history.js" */
/** @import { Answers, Kpi } from "./types.js" */

/** @type {(a: Answers, b: Answers) => boolean} */
const areSame = (a, b) =>
  a.size === b.size && [...a].every(([name, value]) => b.has(name) && !compare(value, b.get(name) ?? value));

/** @type {(a: Exact, b: Exact) => boolean} */
const dwarfs = (a, b) => b.n !== 0n && compare(abs(a), times(abs(b), exact(rules.far_from_last))) >= 0;

/** @param {Kpi} kpi @param {Exact} given @param {Past[]} earlier */
export function remarksOn(kpi, given, earlier) {
  const value = round(kpi, given);
  const last = earlier.findLast((past) => !past.unconfirmed)?.answers?.get(kpi.name);
  return {
    rounded: compare(value, given) !== 0,
    unusual: kpi.usual !== null && !within(value, kpi.usual),
    far: last !== undefined && (dwarfs(value, last) || dwarfs(last, value)),
  };
}

/** @param {Kpi[]} kpis @param {Answers} given @param {Earlier[]} earlier The history without this period. */
export function makeDraft(kpis, given, earlier, assumeChanged = false) {
  /** @type {Answers} */
  const answers = new Map();
  for (const kpi of kpis) {
    const value = given.get(kpi.name);
    if (value) answers.set(kpi.name, round(kpi, value));
  }
  const changed = changedAnswers(kpis, answers, earlier, assumeChanged);
  const same = earlier.findLast(
    (past) => answers.size && !past.unconfirmed && past.answers && areSame(past.answers, answers),
  );
  return { answers, changed, sameAs: same?.period ?? null, historyLost: earlier.at(-1)?.answers === null };
}
