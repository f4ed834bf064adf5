/** Answers as they will be sealed, and the reasons to look again. It mirrors `peerveil.member.draft`. */

import { askedOf } from "../questionnaire/asked.js";
import { Questionnaire } from "../questionnaire/questionnaire.js";
import { abs, compare, exact, times } from "../report/exact.js";
import { predecessorIn } from "../report/lineage.js";
import { changedAnswers, differ } from "./changes.js";
import { areComparable, carriedValue, previousIn } from "./history.js";
import { round, within } from "./record.js";
import { rules } from "./rules.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Earlier, Past } from "./history.js" */
/** @import { Answers, Kpi, Programme } from "./types.js" */

export const IN_PART = ", as far as they can be compared";

/**
 * How many entries repeat those of a submission, or 0 if one differs. What an edit made incomparable is passed over.
 * @param {Programme} programme @param {Answers} entries @param {Past} past
 */
function repeated(programme, entries, past) {
  const predecessorOf = predecessorIn(askedOf(past.programme));
  let count = 0;
  for (const each of askedOf(programme)) {
    const then = predecessorOf(each);
    if (!then || !areComparable(then, each)) continue;
    const [answer, given] = [entries.get(each.name), past.entries?.get(then.name)];
    const old = given && carriedValue(each, then, given);
    if (old === null || !(answer || old)) continue;
    if (!answer || !old || differ({ ...each, answer }, { ...then, answer: old })) return 0;
    count++;
  }
  return count;
}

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
  const same = earlier.findLast((past) => !past.unconfirmed && repeated(programme, entries, past.original));
  return {
    ...outcome,
    changed,
    sameAs: same?.period ?? null,
    sameInPart: same !== undefined && repeated(programme, entries, same.original) < entries.size,
    historyLost: earlier.at(-1)?.answers === null,
  };
}
