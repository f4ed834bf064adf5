/** Finding units in text that may be anything: a cell under an unknown heading, a title, a name. */

import { fold, wordsOf } from "./text.js";
import { ROUND, isMoney, parseUnit, quantityOf, scaleName, tokensOf, unitOf } from "./units.js";
import { ALSO_NAMES, ALSO_WORDS, CURRENCIES, MEASURES, PER, SCALES, SCALE_LETTERS } from "./vocabulary.js";

/** @import { Unit } from "./units.js" */

const DATE = /^(?:(?:19|20)\d\d(?:[-/].*)?|.*[-./](?:19|20)\d\d|\d+\.\d+\.\d\d)$/;
const PERIOD = /\b(?:[qh][1-4]|fy ?\d+)\b/g;
const INTRODUCING = new Set(wordsOf("in en em i w v в x × ( [ :"));
const JOINING = new Set(wordsOf(". ' of de d di"));

/** @param {string} token */
const isCertainlyCurrency = (token) => CURRENCIES.has(token) && !ALSO_WORDS.has(token);

/** Whether the whole text is a unit. @param {string} text */
export function isUnit(text) {
  if (text.length > 60 || ALSO_NAMES.has(fold(text)) || /^[1-9][\d .,']*$/.test(fold(text))) return false;
  const unit = parseUnit(text);
  const isKnown = unit.words.every((word) => MEASURES.has(word) || SCALE_LETTERS.has(word));
  return isKnown && (unit.words.length > 0 || unit.scale !== 0 || quantityOf(unit) !== undefined);
}

/**
 * Whether a text with no heading to say so is the unit of a figure that is asked in `asked`.
 * Beside an amount of money, "Staff" or "Month" is rather a category.
 * @param {string} text @param {Unit} asked
 */
export function isUnitFor(text, asked) {
  // One word beside a currency may well be a scale in another language.
  const pair = /^\p{L}+\.? ([\p{L}\p{Sc}]+)$/u.exec(fold(text));
  if (!isUnit(text)) return isCertainlyCurrency(pair?.[1] ?? "");
  const unit = parseUnit(text);
  const isSign =
    isMoney(unit) || unit.percent === "points" || unit.scale !== 0 || SCALE_LETTERS.has(fold(text));
  return isSign || quantityOf(unit) === quantityOf(asked);
}

/** Whether the whole text is such as "per month". @param {string} text */
export function isRate(text) {
  const [first, ...rest] = tokensOf(text.slice(0, 60));
  return PER.has(first) && rest.length === 1 && MEASURES.get(rest[0])?.quantity === "time";
}

/** The ways to read a text as a name and a last part, as in "Revenue (TEUR)" and "Revenue in TEUR". @param {string} text */
export function splitEnding(text) {
  const bracketed = /^(.*\S)\s*[([]([^()[\]]*)[)\]]$/s.exec(text);
  if (bracketed) return [[bracketed[1], bracketed[2]]];
  const gaps = [...text.matchAll(/[\s,:_]+|(?=[%€$£])/g)].filter(({ index }) => index).slice(-5);
  return gaps.map((gap) => [text.slice(0, gap.index), text.slice(gap.index + gap[0].length)]);
}

/** Each stretch of currencies, scales and numbers, with the tokens on either side. @param {string[]} tokens */
function runsIn(tokens) {
  /** @type {{ before: string, run: string[], after?: string }[]} */
  const runs = [];
  for (const [at, token] of tokens.entries()) {
    const open = runs.at(-1)?.after === undefined ? runs.at(-1) : undefined;
    const isNumber = /^\d/.test(token) && !DATE.test(token);
    if (isNumber || CURRENCIES.has(token) || SCALES.has(token) || SCALE_LETTERS.has(token)) {
      if (open) open.run.push(token);
      else runs.push({ before: tokens[at - 1], run: [token] });
    } else if (open && !JOINING.has(token)) open.after = token;
  }
  return runs;
}

/**
 * The units that a title, heading or comment sets for the figures near it.
 * "Above EUR 50 million" is an amount and "Thousand Oaks" a name, so they set none.
 * @param {string} text @returns {Unit[]}
 */
export function unitsIn(text) {
  const prose = fold(text.slice(0, 2000)).replace(PERIOD, ";");
  const units = runsIn(tokensOf(prose)).flatMap(({ before, run, after }) => {
    const unit = { ...unitOf(run), words: [] };
    const isAmount = run.some((token) => /^\d/.test(token) && !ROUND.test(token));
    if (isAmount || !(isMoney(unit) || (unit.scale !== 0 && !PER.has(before)))) return [];
    const isSet =
      INTRODUCING.has(before) ||
      (isMoney(unit)
        ? unit.scale !== 0 || run.some(isCertainlyCurrency)
        : !after && run[0][0] !== "1" && !ALSO_NAMES.has(run[0]));
    return isSet ? [unit] : [];
  });
  const ending = /(?:[([]|\b(?:in|en) )([^()[\]]+)[)\]]?$/.exec(prose)?.[1] ?? "";
  return !units.length && isUnit(ending) ? [parseUnit(ending)] : units;
}

/** The unit that a KPI is asked in, with what its name adds, as in "Revenue (thousands)". @param {{ name: string, unit: string }} kpi */
export function askedIn({ name, unit }) {
  const [named, own] = [unitsIn(name).at(0), parseUnit(unit)];
  if (!named || own.percent) return unit;
  const scale = own.scale === 0 ? scaleName(named.scale) : "";
  const sign =
    named.percent === "points" ? "%" : named.currencies.length === 1 ? named.currencies[0].toUpperCase() : "";
  return `${scale} ${unit || sign}`.trim();
}
