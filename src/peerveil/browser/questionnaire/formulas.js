/** Evaluates the trees that `peerveil.programme.formula` parses, in exact fractions, and puts them in words. */

import { abs, compare, exact, minus, plus, sign, times } from "../report/exact.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Tree } from "../report/types.js" */
/** @typedef {{ blank: string }} Blank Why there is no value. */
/** @typedef {(kind: string, id: string) => Exact | Blank} Lookup `kind` is "id" or "previous". */

/** @type {Record<string, (...operands: Exact[]) => Exact | Blank>} */
const ARITHMETIC = {
  "+": plus,
  "-": minus,
  "*": times,
  "/": (a, b) =>
    b.n ? times(a, { n: b.d * BigInt(sign(b)), d: abs(b).n }) : { blank: "it would divide by zero" },
  negative: ({ n, d }) => ({ n: -n, d }),
  abs,
  min: (...operands) => operands.reduce((least, each) => (compare(each, least) < 0 ? each : least)),
  max: (...operands) => operands.reduce((most, each) => (compare(each, most) > 0 ? each : most)),
};
/** The results of `compare` for which each holds. @type {Record<string, number[]>} */
const COMPARISONS = { "<": [-1], "<=": [-1, 0], ">": [1], ">=": [0, 1], "=": [0], "!=": [-1, 1] };
/** @type {Record<string, [binding: number, sign: string]>} */
const SIGNS = {
  "+": [1, "+"],
  "-": [1, "−"],
  "*": [2, "×"],
  "/": [2, "÷"],
  or: [-2, "or"],
  and: [-1, "and"],
};
/** @type {Record<string, string>} */
const RELATIONS = { "<=": "≤", ">=": "≥", "!=": "≠" };
/** @type {Record<string, string>} */
const FUNCTIONS = { min: "the least of", max: "the greatest of", abs: "the size of" };

/** @param {Tree} tree @param {Lookup} lookUp @returns {Exact | Blank} */
export function evaluate([operator, ...operands], lookUp) {
  if (operator === "number") return exact(operands[0]);
  if (operator === "id" || operator === "previous") return lookUp(operator, operands[0]);
  const values = [];
  for (const operand of operands) {
    const value = evaluate(operand, lookUp);
    if ("blank" in value) return value;
    values.push(value);
  }
  return ARITHMETIC[operator](...values);
}

/** `null` where it turns on a blank. @param {Tree} rule @param {Lookup} lookUp @returns {boolean | null} */
export function holds([operator, ...operands], lookUp) {
  if (operator in COMPARISONS) {
    const [left, right] = operands.map((operand) => evaluate(operand, lookUp));
    return "blank" in left || "blank" in right ? null : COMPARISONS[operator].includes(compare(left, right));
  }
  const [decisive, verdicts] = [operator === "or", operands.map((operand) => holds(operand, lookUp))];
  if (verdicts.includes(decisive)) return decisive;
  return verdicts.includes(null) ? null : !decisive;
}

/** The ids of this period that it names. @param {Tree} tree @returns {string[]} */
export function idsIn([operator, ...operands]) {
  if (operator === "number" || operator === "previous") return [];
  return operator === "id" ? operands : operands.flatMap(idsIn);
}

/** @param {Tree} tree @param {(id: string) => string} nameOf @returns {string} */
export function inWords([operator, ...operands], nameOf, above = -Infinity) {
  if (operator === "number") return operands[0];
  if (operator === "id") return nameOf(operands[0]);
  if (operator === "previous") return `${nameOf(operands[0])} in the period before`;
  if (operator === "negative") return `−${inWords(operands[0], nameOf, 2)}`;
  if (operator in FUNCTIONS)
    return `${FUNCTIONS[operator]} (${operands.map((operand) => inWords(operand, nameOf)).join("; ")})`;
  const [binding, symbol] = SIGNS[operator] ?? [0, RELATIONS[operator] ?? operator];
  const text = `${inWords(operands[0], nameOf, binding - 1)} ${symbol} ${inWords(operands[1], nameOf, binding)}`;
  return binding > above ? text : `(${text})`;
}
