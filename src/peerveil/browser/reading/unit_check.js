/**
 * Every unit, scale and currency near an answer is honoured or refused, since nobody can check a sealed one.
 * Only the answer's own scale is applied. One in a title or heading seldom holds for every KPI under it.
 */

import { isUnit, unitsIn } from "./mentions.js";
import { isBlank, shapeOf } from "./numbers.js";
import { key, quoted } from "./text.js";
import { isMoney, isSameKind, parseUnit, quantityOf, scaleName, shiftTo } from "./units.js";

/** @import { Entry, Note } from "./layout.js" */
/** @import { Named } from "./names.js" */
/** @import { Sheet } from "./sheet.js" */
/** @import { Unit } from "./units.js" */

/** @type {WeakMap<Note, Unit[]>} A title is read once, for all the answers under it. */
const read = new WeakMap();

/** @param {Note} note */
function unitsOf(note) {
  const { text, reach } = note;
  const whole = reach === "label" || isUnit(text) ? parseUnit(text) : null;
  // A title that is just "Hours" names a section.
  const isWhole = whole && (reach !== "title" || isMoney(whole) || whole.scale !== 0);
  if (!read.has(note)) read.set(note, isWhole ? [whole] : unitsIn(text));
  return read.get(note) ?? [];
}

/** The answer's own units: those in the cells beside it, behind its name, and in its cell's format. @param {Sheet} sheet @param {Entry} entry @param {Named} named */
function ownUnits(sheet, { row, column, name, notes }, { ending }) {
  const { label = "" } = sheet.cell(row, column);
  return [
    ...notes.filter(({ reach }) => reach === "own"),
    { ...name, text: ending },
    { row, column, text: label },
  ]
    .filter(({ text }) => !isBlank(text.replace(/^[([]|[)\]]$/g, "")))
    .map((note) => ({ ...note, unit: parseUnit(note.text) }));
}

/**
 * The answer's text, with the scale or percent sign that stands apart from it put behind it, as in "185 thousand EUR".
 * @param {Sheet} sheet @param {Entry} entry @param {Named} named @param {string} programme Its name.
 */
export function withUnit(sheet, entry, named, programme) {
  const { kpi, unit } = named;
  const { text } = sheet.cell(entry.row, entry.column);
  const label = shapeOf(text, unit)?.label;
  if (label === undefined) return text;
  const [asked, written] = [parseUnit(unit), parseUnit(label)];
  const wanted = unit ? quoted(unit) : "full";

  const own = ownUnits(sheet, entry, named);
  /** @param {{ row: number, column: number, text: string }} note */
  const misfit = (note) =>
    sheet.fault(
      note,
      `${quoted(kpi.name)} is given in ${quoted(note.text)}, and the programme asks for it in ${wanted}. ` +
        "Convert the answer if they differ, and state only the programme's unit.",
    );
  const scaled = own.filter((each) => each.unit.scale !== 0);
  let scale = scaled.at(0)?.unit.scale ?? written.scale;
  for (const note of own.filter((each) => ![key(unit), key(kpi.unit)].includes(key(each.text)))) {
    if (unit && !isSameKind(note.unit, asked, kpi.name)) throw misfit(note);
  }
  const scales = [...scaled.map((each) => each.unit.scale), written.scale || scale];
  if (scaled.length && scales.some((each) => !Object.is(each, scale))) {
    const problem = `${quoted(kpi.name)} has two scales beside it, of which one is ${quoted(scaled[0].text)}.`;
    throw sheet.fault(entry, `${problem} Keep the right one.`);
  }

  const ours = [programme, kpi.name, kpi.definition].map(key);
  const notes = entry.notes.filter(
    (note) => note.reach !== "own" && unitsOf(note).length && !ours.includes(key(note.text)),
  );
  let plain = own.find((each) => quantityOf(each.unit));
  for (const note of notes) {
    const units = unitsOf(note);
    // A row that has its own scale, or its own measure, is the exception to a title.
    const isExempt = note.reach !== "near" && (isMoney(asked) ? scaled.length > 0 : own.length > 0);
    const alike = units.filter(
      (each) =>
        (quantityOf(each) ?? (note.reach === "label" && each.words.length ? "money" : "")) ===
        quantityOf(asked),
    );
    const fits = alike.some((each) => isSameKind(each, asked, kpi.name) && each.percent === asked.percent);
    if (alike.length && !fits && (isMoney(asked) || !isExempt)) throw misfit(note);
    if (fits && !plain) plain = { ...note, unit: alike[0] };

    const applying = units.filter(
      (each) => !isMoney(each) || isMoney(asked) || (!quantityOf(asked) && !asked.words.length),
    );
    const set = applying.find((each) => each.scale !== 0)?.scale;
    if (set === undefined || asked.percent || isExempt || Object.is(set, scale)) continue;
    if (scale === 0 && set === asked.scale) scale = set;
    else {
      const problem = `${quoted(note.text)} names a scale that ${quoted(kpi.name)} is not asked in.`;
      throw sheet.fault(
        note,
        `${problem} Give its answer in ${wanted} and delete those words, or put each answer's scale in a column Unit.`,
      );
    }
  }

  // Beside a KPI in kEUR, a plain EUR may be the unit, or only the currency.
  if (plain && scale === 0 && asked.scale !== 0 && key(kpi.unit) !== key(plain.text)) throw misfit(plain);
  const isPercent =
    !label && asked.percent === "fraction" && own.some((each) => each.unit.percent === "points");
  if (isPercent) return `${text.trim()} %`;
  if (written.scale !== 0 || scale === 0 || (Object.is(scale, asked.scale) && !label)) return text;
  const currency =
    !isMoney(written) && scaled.some((each) => isMoney(each.unit))
      ? asked.currencies.slice(0, 1).join().toUpperCase()
      : "";
  const suffix = `${scaleName(scale)} ${currency}`.trim();
  if (!scaleName(scale) || shiftTo(`${label} ${suffix}`, unit) === null)
    throw misfit(scaled.at(0) ?? { ...entry, text });
  return `${text.trim()} ${suffix}`;
}
