/** Numbers as people write them. */

import { powerOfTen, times } from "../report/exact.js";
import { fold, key } from "./text.js";
import { isMoney, isSameKind, isSign, parseUnit, shiftTo } from "./units.js";

/** @import { Exact } from "../report/exact.js" */
/** @typedef {"point" | "comma"} Mark */
/** @typedef {"ambiguous" | "mark" | "percent" | "unit" | "bound" | "dash" | "error" | "text" | "choice"} Refusal */
/**
 * @typedef {object} Expected What is known of a number before it is read.
 * @property {string} [unit]
 * @property {Mark | null} [mark]
 * @property {number | null} [decimals]
 * @property {"points" | "fraction" | null} [percent] Whether 12% is 12 or 0.12, where the unit does not say.
 * @property {boolean} [stated] Whether the file itself gives `unit`.
 */

const MAX_LENGTH = 100;
/** Both match folded text, and Python runs them too. */
export const PATTERNS = {
  blank: String.raw`|[-\u2010-\u2014\u2212?]|n ?[./] ?a\.?|na|nan|null|k\. ?a\.?|keine angabe|not available|not applicable`,
  error: "#[a-zà-ÿ¡¿/0_ ]+[!?]|#n/?[avdb]|#{3,}|err:[0-9]{3}",
};
const [BLANK, ERROR] = [PATTERNS.blank, PATTERNS.error].map((pattern) => new RegExp(`^(?:${pattern})$`));

/** @type {(mark: string, gap: string) => string} */
const digitsWith = (mark, gap) =>
  String.raw`(?:\d+(?:${mark}\d+)?|${mark}\d+)(?:e[-+]?\d{1,3})?|[1-9]\d{0,2}([${gap} '])\d{3}(?:\1\d{3})*(?:${mark}\d+)?`;
const LAKHS = String.raw`[1-9]\d?(?:,\d{2})+,\d{3}(?:\.\d+)?`;
const DIGITS = {
  point: new RegExp(`^(?:${digitsWith("\\.", ",")}|${LAKHS})$`),
  comma: new RegExp(`^(?:${digitsWith(",", ".")})$`),
};
const PARTS = /^(\D*?)([.,]?\d(?:[\d.,' ]*\d)?(?:e[-+]?\d+)?)([.,]--?)?(.*)$/s;
const BEFORE = /^([-+(]?) *([^-+(]*?) *([-+(]?) *$/;
const BOUND = /[<>≤≥~≈]|\+$/;

export class Unreadable extends Error {
  /** @param {Refusal} kind */
  constructor(kind) {
    super(kind);
    this.kind = kind;
  }
}

/** @type {(text: string) => boolean} */
export const isBlank = (text) => BLANK.test(fold(text));

/** What a spreadsheet shows when a formula fails, in any of its languages. @type {(text: string) => boolean} */
export const isError = (text) => ERROR.test(fold(text));

/** @type {(digits: string) => Mark[]} */
const marksOf = (digits) =>
  /** @type {Mark[]} */ (["point", "comma"]).filter((mark) => DIGITS[mark].test(digits));

/** The digits, the decimal marks that fit them, and the percent sign, currency or unit beside them. @param {string} text */
function takeApart(text, unit = "") {
  const folded = fold(text);
  if (isError(text)) throw new Unreadable("error");
  const parts = folded.length <= MAX_LENGTH ? PARTS.exec(folded) : null;
  const before = parts && BEFORE.exec(parts[1]);
  if (!parts || !before) throw new Unreadable("text");
  const [, lead, digits, noCents = ""] = parts;
  let [sign, after] = [before[1] + before[3], parts[4].trim()];
  if (sign === "(" && after.includes(")")) [sign, after] = ["-", after.replace(")", "").trim()];
  else if (!sign && /^-|-$/.test(after)) [sign, after] = ["-", after.replace(/^-|-$/, "").trim()];
  const marks = marksOf(digits + noCents.replace(/-+/, "0"));
  const label = `${before[2]} ${after}`.trim();
  const isOwn = key(label) === key(unit);
  if (!isOwn && BOUND.test(label)) throw new Unreadable("bound");
  // The dot of kr.500 is no decimal mark.
  if (!["", "+", "-"].includes(sign) || !marks.length || (/\p{L}$/u.test(lead) && !/^\d/.test(digits)))
    throw new Unreadable("text");
  if (label && !isOwn) {
    const given = parseUnit(label);
    const isWorded = /^(?:[\p{L}\p{Sc}%][\p{L}\p{Sc}\p{No}%‰./ ]*)$/u.test(label);
    const isMeasure = !before[2] && given.words.length > 0 && isSameKind(given, parseUnit(unit));
    if (!isWorded || !(isSign(given) || isMeasure) || (before[2] && after && given.scale === 0))
      throw new Unreadable(isWorded && /^\p{L}/u.test(after) ? "unit" : "text");
  }
  return { negative: sign === "-", digits, marks, label };
}

/**
 * The number as its digits times a power of ten, or `null` for no answer. Throws `Unreadable` rather than guess.
 * @param {string} text @param {Expected} expected
 */
export function parseNumber(text, { unit = "", mark = null, decimals, percent = null, stated = false }) {
  // The accounting format shows zero as a padded dash, and people type a bare one for no answer.
  const [, before, after] = /^([^-\d]*)-([^-\d]*)$/.exec(fold(text)) ?? [];
  if (before !== undefined && (before + after ? isMoney(parseUnit(before + after)) : text.endsWith(" ")))
    throw new Unreadable("dash");
  if (isBlank(text)) return null;
  const { negative, digits, marks, label } = takeApart(text, unit);
  if (mark && !marks.includes(mark)) throw new Unreadable("mark");

  const [mantissa, power = "0"] = digits.split("e");
  const places = (mark ? [mark] : marks).map(
    (each) => mantissa.split(each === "point" ? "." : ",")[1]?.length ?? 0,
  );
  if (new Set(places).size > 1) {
    // Nobody writes a tenth of a cent where whole dollars are asked for.
    const given = parseUnit(label);
    if (!(decimals === 0 && isMoney(given) && given.scale === 0)) throw new Unreadable("ambiguous");
  }
  const isUnsettled = label === "%" && !parseUnit(unit).percent;
  if (isUnsettled && !percent) throw new Unreadable("percent");
  const shift = shiftTo(
    label,
    isUnsettled ? { points: "%", fraction: "fraction" }[percent ?? "points"] : unit,
    stated,
  );
  if (shift === null) throw new Unreadable("unit");
  const exponent = Number(power) - Math.min(...places) + shift;
  return { negative, digits: mantissa.replace(/\D/g, ""), exponent, label };
}

/** @param {string} text @param {Expected} expected @returns {Exact | null} */
export function readNumber(text, expected = {}) {
  const number = parseNumber(text, expected);
  return (
    number &&
    times({ n: BigInt(number.digits) * (number.negative ? -1n : 1n), d: 1n }, powerOfTen(number.exponent))
  );
}

/** The result of `work`, or the refusal that it throws. @type {<Result>(work: () => Result) => Result | Unreadable} */
export function orRefusal(work) {
  try {
    return work();
  } catch (error) {
    if (error instanceof Unreadable) return error;
    throw error;
  }
}

/** The decimal marks that fit, and the label, if it has the shape of a number. @param {string} text */
export function shapeOf(text, unit = "") {
  const parts = /[\d\uff10-\uff19]/.test(text) ? orRefusal(() => takeApart(text, unit)) : null;
  return parts instanceof Unreadable ? null : parts;
}

/** @type {(text: string) => boolean} */
export const isNumber = (text) => /^-?\d+(?:[.,]\d+)?$/.test(text) || shapeOf(text) !== null;

/** The decimal mark of the first [text, unit] that only one mark fits. The rest must then agree. @param {string[][]} texts */
export const settleMark = (texts) =>
  texts.map(([text, unit]) => shapeOf(text, unit)?.marks).find((marks) => marks?.length === 1)?.[0] ?? null;
