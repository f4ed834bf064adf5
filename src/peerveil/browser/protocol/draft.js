/** Answers as they will be sealed, and the reasons to look again. It mirrors `peerveil.member.draft`. */

import { Questionnaire } from "../questionnaire/questionnaire.js";
import { abs, compare, exact, times } from "../report/exact.js";
import { changedAnswers } from "./changes.js";
import { previousIn } from "./history.js";
import { round, within } from "./record.js";
import { rules } from "./rules.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Earlier, Past } from "./history.js" */
/** @import { Answers, Kpi, Programme } from "./types.js" */

/** @type {(a: Answers, b: Answers) => boolean} */
const areSame = (a, b) =>
  a.size === b.size && [...a].every(([name, value]) => b.has(name) && !compare(value, b.get(name) ?? value));

/** @type {(a: Exact, b: Exact) => boolean} */
const dwarfs = (a, b) => b.n !== 0n && compare(abs(a), times(abs(b), exact(rules.far_from_last))) >= 0;

/** @param {Kpi} kpi @param {Exact} given @param {Past[]} earlier */
export function remarksOn(kpi, given, earlier) {
  const value = round(kpi, given);
  const last = earlier.findLast((past) => !past.unconfirmed)?.entries?.get(kpi.name);
  return {
    rounded: compare(value, given) !== 0,
    unusual: kpi.usual !== null && !within(value, kpi.usual),
    far: !kpi.kind && last !== undefined && (dwarfs(value, last) || dwarfs(last, value)),
  };
}

/**
 * @param {Programme} programme @param {string} period @param {Answers} given To what is asked.
 * @param {Earlier[]} earlier The history without this period.
 */
export function makeDraft(programme, period, given, earlier, assumeChanged = false) {
  const outcome = new Questionnaire(programme).workOut(given, previousIn(earlier, period));
  const { entries, answers } = outcome;
  const changed = changedAnswers(programme.kpis, answers, earlier, assumeChanged);
  const same = earlier.findLast(
    (past) => entries.size && !past.unconfirmed && past.entries && areSame(past.entries, entries),
  );
  return { ...outcome, changed, sameAs: same?.period ?? null, historyLost: earlier.at(-1)?.answers === null };
}
