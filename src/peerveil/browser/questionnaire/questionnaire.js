/** From a member's entries to its answers, and what the operator's checks make of them. */

import { allows, plain, round } from "../protocol/record.js";
import { exact, over } from "../report/exact.js";
import { fold } from "../report/lineage.js";
import { askedOf } from "./asked.js";
import { evaluate, holds, idsIn, inWords } from "./formulas.js";

/** @import { Answers, Kpi, Programme, Quantity, Summed } from "../protocol/types.js" */
/** @import { Exact } from "../report/exact.js" */
/** @import { Tree } from "../report/types.js" */
/** @import { Blank, Lookup } from "./formulas.js" */
/**
 * @typedef {{ entries: Answers, answers: Answers }} Previous Of the period before, under the names of now.
 * @typedef {{ level: "error" | "warning", message: string, names: string[] }} Finding `names` are of what is asked.
 *
 * @typedef {object} Outcome
 * @property {Answers} entries Rounded.
 * @property {Answers} answers
 * @property {Summed} summed
 * @property {Map<string, string>} blanks By KPI name, why its formula gives no answer.
 * @property {Finding[]} findings The checks that fail.
 * @property {string[]} missing What is required and blank. If all is blank, that withdraws, and nothing is.
 */

/** @type {(quantity: Quantity) => string} */
const keyOf = ({ id, name }) => fold(id ?? name);

export class Questionnaire {
  /** @type {Map<string, Kpi>} */
  #byId;
  /** @type {Map<string, Kpi>} Folding is slow, and so done once for each spelling. */
  #found = new Map();
  /** @type {Map<Kpi, Set<string>>} */
  #inputs = new Map();

  /** @param {Programme} programme */
  constructor(programme) {
    const { questions = [], kpis } = programme;
    this.programme = programme;
    this.asked = askedOf(programme);
    this.#byId = new Map([...kpis, ...questions].map((each) => [keyOf(each), each]));
    this.#traceInputs();
  }

  /** @param {Tree} formula */
  inWords(formula) {
    return inWords(formula, (id) => this.#find(id).name);
  }

  /** The names of the entries that it rests on, also through other KPIs. @param {Tree} tree @returns {Set<string>} */
  inputsOf(tree) {
    const named = idsIn(tree).map((id) => this.#find(id));
    return new Set(named.flatMap((each) => [...(this.#inputs.get(each) ?? [each.name])]));
  }

  /** @param {Answers} given Inside their ranges. @param {Previous} [previous] @returns {Outcome} */
  workOut(given, previous) {
    const { kpis, checks = [] } = this.programme;
    /** @type {Outcome} */
    const outcome = {
      entries: new Map(),
      answers: new Map(),
      summed: new Map(),
      blanks: new Map(),
      findings: [],
      missing: [],
    };
    for (const each of this.asked) {
      const value = given.get(each.name);
      if (value) outcome.entries.set(each.name, round(each, value));
      else if (each.required && given.size) outcome.missing.push(each.name);
    }
    const { lookUp, resultOf } = this.#evaluator(outcome.entries, previous);
    for (const kpi of kpis) {
      const result = resultOf(kpi);
      if ("blank" in result) {
        if (kpi.formula) outcome.blanks.set(kpi.name, result.blank);
        continue;
      }
      const answer = round(kpi, result);
      outcome.answers.set(kpi.name, answer);
      const steps = (kpi.summands ?? []).map(({ formula, step }) => {
        const { n, d } = over(
          formula ? /** @type {Exact} */ (evaluate(formula, lookUp)) : answer,
          exact(step),
        );
        return n / d;
      });
      if (steps.length) outcome.summed.set(kpi.name, steps);
    }
    for (const { rule, message, level } of checks) {
      if (holds(rule, lookUp) === false)
        outcome.findings.push({ level, message, names: [...this.inputsOf(rule)] });
    }
    return outcome;
  }

  /** A KPI enters another's formula unrounded. @param {Answers} entries @param {Previous} [previous] */
  #evaluator(entries, previous) {
    /** @type {Map<Kpi, Exact | Blank>} */
    const results = new Map();

    /** @param {Kpi} each @returns {Exact | Blank} */
    function resultOf(each) {
      if (!each.formula) return entries.get(each.name) ?? { blank: `${each.name} is blank` };
      const result = results.get(each) ?? inRange(each, evaluate(each.formula, lookUp));
      results.set(each, result);
      return result;
    }
    /** @type {Lookup} */
    const lookUp = (kind, id) => {
      const each = this.#find(id);
      if (kind === "previous") {
        const then = (each.formula ? previous?.answers : previous?.entries)?.get(each.name);
        if (!then) return { blank: `you gave no ${each.name} for the period before` };
        if (!entries.size) return { blank: "nothing is entered" }; // which withdraws every answer
        // Range and decimals may have changed since, and a summand has room only for those of now.
        return allows(each, then)
          ? round(each, then)
          : { blank: `your ${each.name} for the period before is outside its range of now` };
      }
      const result = resultOf(each);
      return "blank" in result ? { blank: `${each.name} is blank` } : result;
    };
    for (const kpi of this.#inputs.keys()) resultOf(kpi);
    return { lookUp, resultOf };
  }

  /** Each formula comes after those that it builds on, so that a long chain needs no deep recursion. */
  #traceInputs() {
    const waiting = this.programme.kpis.filter(({ formula }) => formula);
    for (let kpi = waiting.pop(); kpi?.formula; kpi = waiting.pop()) {
      const named = idsIn(kpi.formula).map((id) => this.#find(id));
      const unready = named.filter((each) => each.formula && !this.#inputs.has(each));
      if (unready.length) waiting.push(kpi, ...unready);
      else this.#inputs.set(kpi, this.inputsOf(kpi.formula));
    }
  }

  /** @param {string} id */
  #find(id) {
    const found = this.#found.get(id) ?? this.#byId.get(fold(id));
    if (!found) throw new RangeError("A formula names an id that the programme does not have.");
    this.#found.set(id, found);
    return found;
  }
}

/** @param {Kpi} kpi @param {Exact | Blank} result @returns {Exact | Blank} */
function inRange(kpi, result) {
  if ("blank" in result || allows(kpi, result)) return result;
  return { blank: `${plain(round(kpi, result))} is outside the range ${kpi.range.join(" to ")}` };
}
