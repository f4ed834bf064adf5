/** How far the form, or one of its sections, has got. */

/** @import { Finding } from "../questionnaire/questionnaire.js" */
/** @import { Field } from "./field.js" */
/** @import { Result } from "./result.js" */
/** @typedef {{ done: number, of: number, required: number, wrong: number, doubtful: number }} Progress */

/** @type {<Item>(items: Item[], test: (item: Item) => unknown) => number} */
const count = (items, test) => items.reduce((sum, item) => sum + Number(Boolean(test(item))), 0);

/**
 * A check counts once, beside however many fields it stands. Where nothing is asked, the results count.
 * @param {Field[]} fields @param {Result[]} results @returns {Progress}
 */
export function progressOf(fields, results) {
  /** @type {Map<string, Finding>} */
  const checks = new Map();
  for (const { findings } of fields)
    for (const finding of findings) checks.set(JSON.stringify(finding), finding);
  const errors = count([...checks.values()], ({ level }) => level === "error");
  /** @type {(Field | Result)[]} */
  const counting = fields.length ? fields : results;
  return {
    done: count(counting, ({ value }) => value),
    of: counting.length,
    required: count(fields, ({ quantity, value }) => quantity.required && !value),
    wrong: errors + count(fields, ({ problem }) => problem),
    doubtful: checks.size - errors + count([...fields, ...results], ({ warnings }) => warnings.length),
  };
}

/** What is left to do, the most pressing first. @param {Progress} progress */
export const leftToDo = ({ wrong, required, doubtful }) =>
  [
    { tone: "danger", number: wrong, text: `${wrong} to correct` },
    { tone: "", number: required, text: `${required} required` },
    { tone: "caution", number: doubtful, text: `${doubtful} to check` },
  ].filter(({ number }) => number);
