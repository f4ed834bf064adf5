/** A yes or no, or a choice, as people write it. */

import { NONE, optionsOf, valueOfTicks } from "../questionnaire/choices.js";
import { compare } from "../report/exact.js";
import { fold } from "../report/lineage.js";
import { Unreadable, isBlank, orRefusal, readNumber, shapeOf } from "./numbers.js";
import { key, wordsOf } from "./text.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Quantity } from "../report/types.js" */

/** @param {string} list */
const setOf = (list) => new Set(wordsOf(list).map(key));

/** With TRUE and FALSE as spreadsheets translate them. A cross such as ✗ may mean either, so it is in neither. */
const YES =
  setOf(`yes y x ✓ ✔ ☑ ☒ ✅ [x] true t ja j oui sí si sì sim tak ano áno igen kyllä da да так evet ναι はい 是 예
  wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz истина doğru`);
const NO =
  setOf(`no n ☐ [] false f nein non não nao nee neen nej nei ne nie nem ei nu нет ні hayır όχι いいえ 否 아니요
  falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis ложь yanlış`);
const NO_TICK = setOf(
  `${key(NONE)} noneoftheabove none keine keinedavon aucun aucune ninguno ninguna nessuno geen`,
);
const BETWEEN_TICKS = /([,|/+&\n；，、]| and )/;
/** Bounds the search for the options in a list. */
const MAX_PARTS = 400;

/** @param {string} text @returns {boolean | undefined} */
function meaningOf(text) {
  const word = key(text).replace(/[.!]$|\ufe0f$/, "");
  return YES.has(word) || (NO.has(word) ? false : undefined);
}

/** Whether it is a yes or a no in words, and so no heading and no name. @param {string} text */
export const isYesOrNo = (text) => meaningOf(text) !== undefined;

/** What a number may stand for. With three digits behind its only mark, the thousands come first. @param {string} text */
function readingsOf(text) {
  const { marks = [], label = "" } = shapeOf(text) ?? {};
  const ordered = text.includes(".") ? marks.toReversed() : marks;
  return ordered.flatMap((mark) => {
    const value = orRefusal(() => readNumber(text, { unit: label, mark }));
    return value && !(value instanceof Unreadable) ? [{ value, label }] : [];
  });
}

/** From strict to lenient, the ways in which a text is an option. @type {((text: string) => (option: string) => boolean)[]} */
const LIKENESSES = [
  (text) => (option) => fold(option) === fold(text),
  (text) => (option) => key(option) === key(text),
  // A spreadsheet takes the option "01" for 1, and pandas writes 1.0.
  (text) => {
    const readings = readingsOf(text);
    return (option) => {
      const own = readings.length ? readingsOf(option).at(0) : undefined;
      return readings.some(({ value, label }) => own?.label === label && !compare(own.value, value));
    };
  },
];

/** @param {string[]} options @param {string} text */
function optionFor(options, text, likenesses = LIKENESSES) {
  for (const likeness of likenesses) {
    const found = options.filter(likeness(text));
    if (found.length) return found.length === 1 ? found[0] : undefined;
  }
  return undefined;
}

/** Among options such as Yes, No and Partly, "Ja" is the first. @param {Quantity} quantity @param {string} text */
function yesOrNoAmong(quantity, text) {
  const [yes, no] = [true, false].map((meaning) =>
    optionsOf(quantity).filter((option) => option.length > 1 && meaningOf(option) === meaning),
  );
  const digit = quantity.kind === "yes-no" ? optionFor(["1", "0"], text) : undefined;
  const meaning = digit ? digit === "1" : meaningOf(text);
  return meaning !== undefined && yes.length === 1 && no.length === 1 ? (meaning ? yes : no)[0] : undefined;
}

/** The one way to read a list such as "Gas, Oil", whose options may have commas too. @param {string[]} options @param {string} text */
function listedIn(options, text) {
  const [parts, byKey] = [text.split(BETWEEN_TICKS), Map.groupBy(options, key)];
  if (parts.length > MAX_PARTS) return undefined;
  const longest = Math.max(...options.map((option) => option.split(BETWEEN_TICKS).length));
  /** By part, up to two ways to read all before it. @type {string[][][]} */
  const ways = [[[]]];
  for (let end = 1; end <= parts.length; end += 2) {
    ways[end + 1] = [];
    for (let start = end - 1; start >= Math.max(0, end - longest); start -= 2) {
      const name = key(parts.slice(start, end).join(""));
      const ticks = name ? (byKey.get(name) ?? []).map((option) => [option]) : [[]];
      ways[end + 1].push(...ways[start].flatMap((before) => ticks.map((tick) => [...before, ...tick])));
    }
    ways[end + 1].splice(2);
  }
  const [only, other] = ways[parts.length + 1];
  return only?.length && !other ? only : undefined;
}

/** @param {string[]} options @param {string} text @returns {(string | undefined)[]} `undefined` for what is no option. */
function ticksIn(options, text) {
  const pieces = text.split(";").filter(key);
  const whole = optionFor(options, text, LIKENESSES.slice(0, 1));
  if (whole || !pieces.length) return [whole];
  if (NO_TICK.has(key(text))) return [];
  return pieces.flatMap(
    (piece) =>
      optionFor(options, piece, LIKENESSES.slice(0, 2)) ??
      listedIn(options, piece) ??
      optionFor(options, piece),
  );
}

/**
 * The value, or `null` for no answer. Throws `Unreadable` rather than guess.
 * @param {Quantity} quantity @param {string} text @returns {Exact | null}
 */
export function readChoice(quantity, text) {
  const options = optionsOf(quantity);
  const ticks = quantity.multiple
    ? ticksIn(options, text)
    : [optionFor(options, text) ?? yesOrNoAmong(quantity, text)];
  if (ticks.every((tick) => tick !== undefined)) return valueOfTicks(quantity, ticks);
  // Beside the option "Not applicable", "n/a" may mean that, or no answer.
  if (!key(text) || (isBlank(text) && !options.some(isBlank))) return null;
  throw new Unreadable("choice");
}

/** As `readChoice`, with `undefined` for a refusal. @param {Quantity} quantity @param {string} text */
export function choiceIn(quantity, text) {
  const value = orRefusal(() => readChoice(quantity, text));
  return value instanceof Unreadable ? undefined : value;
}

/** Of a multiple choice, where no tick is one too. @param {Quantity} quantity @param {string} text */
export const optionNamed = (quantity, text) =>
  optionFor([...optionsOf(quantity), NONE], text, LIKENESSES.slice(0, 2));

/** Whether the cell of one option ticks it, which survey tools do by repeating it. @param {string} option @param {string} text */
export function readTick(option, text) {
  const value = choiceIn(/** @type {Quantity} */ ({ kind: "yes-no" }), text);
  if (value) return value.n === 1n;
  if (key(text) === key(option)) return true;
  if (value === null) return null;
  throw new Unreadable("choice");
}
