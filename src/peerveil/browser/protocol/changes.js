/** Which answers count as changed. It mirrors `peerveil.member.changes`. */

import { haveSameScale } from "../questionnaire/choices.js";
import { abs, compare, exact, minus, plus, powerOfTen, times } from "../report/exact.js";
import { fold, predecessorIn } from "../report/lineage.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Earlier } from "./history.js" */
/** @import { Answers, Kpi } from "./types.js" */
/** @typedef {Kpi & { answer: Exact }} Answered */

/** @type {(kpis: Kpi[], answers: Answers) => Answered[]} */
const answered = (kpis, answers) =>
  kpis.flatMap((kpi) => {
    const answer = answers.get(kpi.name);
    return answer ? [{ ...kpi, answer }] : [];
  });

/** @type {(a: Kpi, b: Kpi) => boolean} */
const haveSameTerms = (a, b) =>
  haveSameScale(a, b) &&
  a.derivation === b.derivation &&
  fold(a.definition) === fold(b.definition) &&
  a.range.every((end, side) => !compare(exact(end), exact(b.range[side])));

/** Whether they are too far apart to be one figure, rounded. @type {(a: Answered, b: Answered) => boolean} */
export const differ = (a, b) =>
  compare(
    times(abs(minus(a.answer, b.answer)), { n: 2n, d: 1n }),
    plus(powerOfTen(-a.decimals), powerOfTen(-b.decimals)),
  ) >= 0;

/**
 * For each KPI that was answered on the same terms both times, whether the answer differs.
 * @param {Answered[]} now @param {Kpi[]} oldKpis @param {Answers} oldAnswers @param {Set<string>} usedNames
 */
function movedSince(now, oldKpis, oldAnswers, usedNames) {
  const [predecessorOf, old] = [predecessorIn(oldKpis), answered(oldKpis, oldAnswers)];
  /** @type {Map<string, boolean>} */
  const moved = new Map();
  for (const kpi of now) {
    const then = predecessorOf(kpi);
    const answer = then && oldAnswers.get(then.name);
    if (!answer || !haveSameTerms(kpi, then)) continue;
    // Under another name, it may be another KPI that has taken over this id.
    const renamed = fold(kpi.name) !== fold(then.name);
    if (renamed && usedNames.has(fold(kpi.name))) continue;
    const rivals = renamed ? old : [{ ...then, answer }];
    moved.set(
      kpi.name,
      rivals.every((rival) => differ(kpi, rival)),
    );
  }
  return moved;
}

/**
 * By name. Each answer is held against submissions, newest first, until one that counted has its like.
 * @param {Kpi[]} kpis @param {Answers} answers @param {Earlier[]} earlier @param {boolean} assumeChanged
 */
export function changedAnswers(kpis, answers, earlier, assumeChanged) {
  const now = answered(kpis, answers);
  const usedNames = new Set(
    earlier.flatMap(({ original }) => original.programme.kpis.map(({ name }) => fold(name))),
  );
  /** @type {string[]} */
  const changed = [];
  let undecided = [...answers.keys()];
  for (const { original: past } of earlier.toReversed()) {
    if (!undecided.length || !past.answers) return new Set(changed.concat(assumeChanged ? undecided : []));
    const moved = movedSince(now, past.programme.kpis, past.answers, usedNames);
    // An answer without its like there may restate any of that submission's answers.
    const allMoved = [...moved.values()].filter(Boolean).length === past.answers.size;
    undecided = undecided.filter((name) => moved.get(name) ?? allMoved);
    if (past.leftOut) continue;
    changed.push(...undecided.filter((name) => moved.has(name)));
    undecided = undecided.filter((name) => !moved.has(name));
  }
  return new Set(changed.concat(undecided));
}
