/** What Python calls, through `peerveil.javascript`. Arguments and results are JSON, with numbers as text. */

import { plain } from "../protocol/record.js";
import { exact } from "../report/exact.js";
import { Questionnaire } from "./questionnaire.js";

/** @import { Programme } from "../protocol/types.js" */
/** @typedef {[name: string, value: string][]} Pairs */

/** @param {Pairs} pairs */
const read = (pairs) => new Map(pairs.map(([name, value]) => [name, exact(value)]));

/** @param {Programme} programme @param {Pairs} entries @param {Pairs} earlierEntries @param {Pairs} earlierAnswers */
export function workOut(programme, entries, earlierEntries, earlierAnswers) {
  const previous = { entries: read(earlierEntries), answers: read(earlierAnswers) };
  const { answers, summed, blanks, findings, missing } = new Questionnaire(programme).workOut(
    read(entries),
    previous,
  );
  return {
    answers: [...answers].map(([name, value]) => [name, plain(value)]),
    summed: [...summed].map(([name, steps]) => [name, steps.map(String)]),
    blanks: [...blanks],
    findings,
    missing,
  };
}

/** By KPI name. @param {Programme} programme */
export function formulasInWords(programme) {
  const questionnaire = new Questionnaire(programme);
  return programme.kpis.flatMap(({ name, formula }) =>
    formula ? [[name, questionnaire.inWords(formula)]] : [],
  );
}

/** The rule of each check. @param {Programme} programme */
export function rulesInWords(programme) {
  const questionnaire = new Questionnaire(programme);
  return (programme.checks ?? []).map(({ rule }) => questionnaire.inWords(rule));
}
