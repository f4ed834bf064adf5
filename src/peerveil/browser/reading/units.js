/** Units as people write them, such as "TEUR", "Mio. €" and "kWh/m²", and whether one fits another. */

import { fold, key } from "./text.js";
import {
  COUNTRIES,
  CURRENCIES,
  FILLERS,
  FRACTION,
  MEASURES,
  PER,
  PERCENT,
  SCALES,
  SCALE_LETTERS,
} from "./vocabulary.js";

/**
 * @typedef {object} Unit
 * @property {number} scale A power of ten: 0 if none is named, NaN if it is unclear.
 * @property {string[]} currencies Those that it may be in.
 * @property {"points" | "fraction" | null} percent Whether 12% is 12 or 0.12 in it.
 * @property {string[]} words The measure, and words that are not understood.
 * @property {string[]} per The words of the denominator.
 */

/** A scale in digits, such as the 000 of €'000. */
export const ROUND = /^(?:10\^[369]|1?(?:[ .,']?000)+s?)$/;
const UNSPACED = "千万萬億亿円元천억원";
const TOKEN = new RegExp(
  [
    String.raw`[a-z]*\$|百[万萬]|백만|[${UNSPACED}]`,
    String.raw`10\^[369]|1(?:[ .,']?000)+(?![.,]?\d)|\d+(?:[-.,/']\d+)*(?:s\b)?`,
    String.raw`(?:(?![百백${UNSPACED}])[\p{L}\p{M}\p{No}])+(?:[23](?!\d))?|\S`,
  ].join("|"),
  "gu",
);
const JOINED = [/^(k|m|t|mn|md|mio|mrd|tsd|bn)([a-z]{3}|kr|euro|(?:us)?\$)$/, /^([a-z]{3})(k|m|mn|mm|bn)$/];
/** Phrases that would mislead if they were read word by word. @type {[RegExp, string][]} */
const PHRASES = [
  [/\b(?:per|pour)[- ]cent\b/g, "%"],
  [/(?<=\ben )miles\b|\bmiles(?= (?:de|€|eur))/g, "millares"],
  [/\bu\.s\./g, "us "],
  [/(?<=\/ ?|\b(?:je|pro) )ma\b/g, "mitarbeiter"],
];
const PUNCTUATION = /^[-()[\].,:;'"*×+=_#]$/;

/** With a currency's name and its country as one code. @param {string[]} tokens */
function withCodes(tokens) {
  for (let at = 0; at < tokens.length; at++) {
    const codes = CURRENCIES.get(tokens[at]) ?? [];
    for (const other of codes.length ? [at - (tokens[at - 1] === "-" ? 2 : 1), at + 1] : []) {
      const code = codes.find((each) => COUNTRIES.get(each)?.test(tokens[other] ?? ""));
      if (!code) continue;
      const length = Math.abs(other - at) + 1;
      at = Math.min(at, other);
      tokens.splice(at, length, code);
      break;
    }
  }
  return tokens;
}

/** Words, signs and numbers, with a scale and its currency apart: TEUR is "t" and "eur". @param {string} text */
export function tokensOf(text) {
  const plain = PHRASES.reduce((soFar, [phrase, word]) => soFar.replace(phrase, word), fold(text));
  const tokens = (plain.match(TOKEN) ?? []).flatMap((token) => {
    const halves = JOINED.map((pattern) => pattern.exec(token)?.slice(1) ?? []);
    return halves.find((pair) => pair.some((half) => CURRENCIES.has(half))) ?? [token];
  });
  return withCodes(tokens);
}

/** @param {string[]} tokens @param {number} at @returns {number | undefined} */
function scaleAt(tokens, at) {
  const token = tokens[at];
  if (ROUND.test(token)) return Number(token.split("^")[1] ?? token.replace(/[^0]/g, "").length);
  if (!SCALE_LETTERS.has(token)) return SCALES.get(token);
  const isJoined = CURRENCIES.has(tokens[at + 1]) || (CURRENCIES.has(tokens[at - 1]) && token !== "t");
  return isJoined ? SCALE_LETTERS.get(token) : undefined;
}

/** @param {string} word */
const measureOf = (word) => MEASURES.get(word)?.name ?? word;

/** @param {string[]} all @returns {Unit} */
export function unitOf(all) {
  const tokens = all.filter((token) => !PUNCTUATION.test(token));
  const end = tokens.findIndex((token) => PER.has(token));
  const per = end < 0 ? [] : tokens.splice(end).filter((token) => !PER.has(token));
  /** @type {Unit} */
  const unit = { scale: 0, currencies: [], percent: null, words: [], per: per.map(measureOf) };
  for (const [at, token] of tokens.entries()) {
    const scale = scaleAt(tokens, at);
    const shared = CURRENCIES.get(token)?.filter((code) => !isMoney(unit) || unit.currencies.includes(code));
    if (scale !== undefined) unit.scale = unit.scale === 0 ? scale : Number.NaN;
    else if (shared?.length) unit.currencies = shared;
    else if (PERCENT.has(token)) unit.percent = "points";
    else if (FRACTION.has(token)) unit.percent ??= "fraction";
    else if (!FILLERS.has(token)) unit.words.push(measureOf(token));
  }
  return unit;
}

/** @param {string} text */
export const parseUnit = (text) => unitOf(tokensOf(text.slice(0, 200)));

/** @type {(unit: Unit) => boolean} */
export const isMoney = ({ currencies }) => currencies.length > 0;

/** What it measures, such as "money" or "time", where that is known. @param {Unit} unit */
export const quantityOf = (unit) =>
  isMoney(unit) ? "money" : unit.percent ? "share" : MEASURES.get(unit.words[0])?.quantity;

/** Whether it is a currency, a scale or a percentage, and no more. @param {Unit} unit */
export const isSign = (unit) =>
  !unit.words.length && !unit.per.length && (isMoney(unit) || unit.scale !== 0 || unit.percent === "points");

/** @param {number} scale */
export const scaleName = (scale) => [...SCALES].find(([, each]) => each === scale)?.[0] ?? "";

/**
 * Whether the two are the same but for their scales. `given` may say less, as EUR does of EUR per hour.
 * @param {Unit} given @param {Unit} asked @param {string} name The KPI's, whose words may be repeated.
 */
export function isSameKind(given, asked, name = "") {
  const named = tokensOf(name).map(measureOf);
  const hasCurrency = given.currencies.some((code) => asked.currencies.includes(code));
  return (
    (!isMoney(given) || hasCurrency || !quantityOf(asked)) &&
    (!given.percent || given.percent === asked.percent || (given.percent === "points" && !!asked.percent)) &&
    given.words.every(
      (word) => asked.words.includes(word) || (!MEASURES.has(word) && named.includes(word)),
    ) &&
    given.per.every((word) => asked.per.includes(word) || named.includes(word))
  );
}

/**
 * The power of ten that takes a number with this label to `unit`, or `null` if that would be a guess.
 * "€185" is no answer in kEUR, since tables in thousands show the plain sign too,
 * unless it is `stated` that this table is in kEUR.
 * @param {string} label @param {string} unit @returns {number | null}
 */
export function shiftTo(label, unit, stated = false) {
  if (!label || key(label) === key(unit)) return 0;
  const [given, asked] = [parseUnit(label), parseUnit(unit)];
  if (!isSameKind(given, asked)) return null;
  if (given.scale === asked.scale || (stated && given.scale === 0))
    return given.percent && given.percent !== asked.percent ? -2 : 0;
  const isClear = unit && !asked.percent && (asked.scale === 0 || (asked.scale > 0 && isMoney(given)));
  return isClear && given.scale > 0 ? given.scale - asked.scale : null;
}
