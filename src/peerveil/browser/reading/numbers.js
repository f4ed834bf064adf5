/** Numbers as people write them. It mirrors `peerveil.spreadsheets.numbers`; tests/vectors/numbers.json binds both. */

import { rules } from "../protocol/rules.js";
import { compare, exact, powerOfTen, times } from "../report/exact.js";

/** @import { Exact } from "../report/exact.js" */
/** @typedef {"point" | "comma"} Mark */
/** @typedef {"ambiguous" | "mark" | "percent" | "unit" | "bound" | "dash" | "error" | "text"} Refusal */

const { max_length, blanks, percent_words, fraction_words, lookalikes } = rules.numbers;
const CURRENCIES = new Map(rules.numbers.currencies);
const FOLD = new Map(
  Object.entries(lookalikes).flatMap(([plain, others]) => [...others].map((other) => [other, plain])),
);

/** @type {(mark: string, gap: string) => string} */
const digitsWith = (mark, gap) =>
  String.raw`(?:\d+(?:${mark}\d+)?|${mark}\d+)(?:e[-+]?\d{1,3})?|[1-9]\d{0,2}([${gap} '])\d{3}(?:\1\d{3})*(?:${mark}\d+)?`;
const LAKHS = String.raw`[1-9]\d?(?:,\d{2})+,\d{3}(?:\.\d+)?`;
const DIGITS = {
  point: new RegExp(`^(?:${digitsWith("\\.", ",")}|${LAKHS})$`),
  comma: new RegExp(`^(?:${digitsWith(",", ".")})$`),
};
const PARTS = /^(\D*?)([.,]?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?)(.*)$/s;
const BEFORE = /^([-+(]?) *([^-+(]*?) *([-+(]?) *$/;
const BOUND = /[<>≤≥~≈]|\+$/;
const ERROR = /^(?:#[a-zà-ÿ¡¿/0_ ]+[!?]|#n\/?[avdb]|#{3,}|err:\d{3})$/;
const WORDS = /[a-z]*\$|[\p{L}\p{No}]+|\S/gu;

export class Unreadable extends Error {
  /** @param {Refusal} kind */
  constructor(kind) {
    super(kind);
    this.kind = kind;
  }
}

/** @param {string} text */
export const fold = (text) =>
  text
    .replace(/[\uff01-\uff5e]/g, (fullWidth) => fullWidth.normalize("NFKC"))
    .replace(/[^ -~]/g, (other) => FOLD.get(other) ?? other)
    .trim()
    .toLowerCase();

/** @type {(digits: string) => Mark[]} */
const marksOf = (digits) =>
  /** @type {Mark[]} */ (["point", "comma"]).filter((mark) => DIGITS[mark].test(digits));

/** @param {string} digits @param {Mark} mark */
function valueOf(digits, mark) {
  const bare = digits.replace(mark === "point" ? /[ ',]/g : /[ '.]/g, "");
  return exact(`0${bare.replace(",", ".")}`);
}

/** Whether 12% is 12 or 0.12 in this unit. @param {string} unit */
function percentMeaning(unit) {
  const words = fold(unit).replaceAll("per cent", "%").match(WORDS) ?? [];
  if (words.some((word) => percent_words.includes(word))) return "points";
  return words.some((word) => fraction_words.includes(word)) ? "fraction" : null;
}

/** Whether this currency or unit may stand beside an answer in `unit`. @param {string} label @param {string} unit */
function fits(label, unit) {
  if (label === fold(unit)) return true;
  // A scale may be joined to the currency, as in kEUR, TEUR and EURm.
  const named = (fold(unit).match(WORDS) ?? [])
    .flatMap((word) => (word.length === 4 ? [word, word.slice(1), word.slice(0, 3)] : [word]))
    .flatMap((word) => CURRENCIES.get(word) ?? []);
  return named.length ? named.some((code) => CURRENCIES.get(label)?.includes(code)) : !percentMeaning(unit);
}

/** @param {string} text @param {string} unit */
function takeApart(text, unit) {
  const folded = fold(text);
  if (ERROR.test(folded)) throw new Unreadable("error");
  const parts = folded.length <= max_length ? PARTS.exec(folded) : null;
  const before = parts && BEFORE.exec(parts[1]);
  if (!parts || !before) throw new Unreadable("text");
  const [, lead, digits] = parts;
  let [sign, after] = [before[1] + before[3], parts[3].trim()];
  if (sign === "(" && after.includes(")")) [sign, after] = ["-", after.replace(/\)(?=[^)]*$)/, "").trim()];
  else if (!sign && /^-|-$/.test(after)) [sign, after] = ["-", after.replace("-", "").trim()];
  const label = before[2] + after;
  if (label !== fold(unit) && BOUND.test(label)) throw new Unreadable("bound");
  if (!["", "+", "-"].includes(sign) || (before[2] && after) || !marksOf(digits).length)
    throw new Unreadable("text");
  // The dot of kr.500 is no decimal mark.
  if (/\p{L}$/u.test(lead) && !/^\d/.test(digits)) throw new Unreadable("text");
  if (!["", "%", fold(unit)].includes(label) && !CURRENCIES.has(label)) {
    throw new Unreadable(/^\p{L}+$/u.test(after) ? "unit" : "text");
  }
  return { negative: sign === "-", digits, label };
}

/**
 * The number, or `null` for no answer. Throws `Unreadable` rather than guess.
 * @param {string} text @param {Mark | null} mark @returns {Exact | null}
 */
export function readNumber(text, unit = "", mark = null) {
  const folded = fold(text);
  // The accounting format shows zero as a padded dash, and people type a bare one for no answer.
  const beside = folded.replace("-", "").trim();
  if (folded.includes("-") && (CURRENCIES.has(beside) || (!beside && text.endsWith(" "))))
    throw new Unreadable("dash");
  if (blanks.includes(folded)) return null;
  const { negative, digits, label } = takeApart(text, unit);
  if (mark && !DIGITS[mark].test(digits)) throw new Unreadable("mark");
  const [value, other = value] = (mark ? [mark] : marksOf(digits)).map((each) => valueOf(digits, each));
  if (compare(value, other)) throw new Unreadable("ambiguous");
  if (label === "%" && !percentMeaning(unit)) throw new Unreadable("percent");
  if (label && label !== "%" && !fits(label, unit)) throw new Unreadable("unit");
  const shift = label === "%" && percentMeaning(unit) === "fraction" ? -2 : 0;
  return times({ n: negative ? -value.n : value.n, d: value.d }, powerOfTen(shift));
}

/** The decimal marks that fit; none if it is no number. @param {string} text */
export function possibleMarks(text, unit = "") {
  try {
    return marksOf(takeApart(text, unit).digits);
  } catch (error) {
    if (error instanceof Unreadable) return [];
    throw error;
  }
}

/** The decimal mark of the first [text, unit] that only one mark fits. @param {string[][]} texts */
export function settleMark(texts) {
  return (
    texts.map(([text, unit]) => possibleMarks(text, unit)).find((marks) => marks.length === 1)?.[0] ?? null
  );
}

/** @param {string} one @param {string} other Both without case and spacing. */
export function isSameUnit(one, other) {
  return (
    one === other ||
    (percent_words.includes(one) && percent_words.includes(other)) ||
    (CURRENCIES.get(one) ?? []).some((code) => CURRENCIES.get(other)?.includes(code))
  );
}
