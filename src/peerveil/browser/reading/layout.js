/** Where the answers lie on a sheet: in a column beside the KPIs, or in a row under them. */

import { Problem } from "../protocol/problem.js";
import { rules } from "../protocol/rules.js";
import { PERIOD_LIKE, isSameFrequency, periodKey } from "./headings.js";
import { possibleMarks } from "./numbers.js";
import { key, letters, quoted } from "./sheet.js";

/** @import { Sheet } from "./sheet.js" */
/** @typedef {{ row: number, column: number }} Place */
/** @typedef {Place & { name: string, unit: string }} Entry A name, and the cell with its answer. */

const { kpi_headings, answer_headings, note_headings, period_headings } = rules.tables;
const PERIOD = key(rules.tables.period);
const LABELS = [key(rules.tables.programme), PERIOD, key(rules.tables.example)];

/** @type {(text: string) => boolean} */
export const isNumber = (text) => possibleMarks(text).length > 0;

/** @type {(text: string) => boolean} */
const isWord = (text) => !/\d/.test(text) && !rules.numbers.blanks.includes(text.toLowerCase());

/** @type {(sheet: Sheet, row: number, column: number, period: string) => Problem} */
export const otherPeriod = (sheet, row, column, period) =>
  sheet.fault(
    row,
    column,
    `this is for the period ${quoted(sheet.text(row, column))}, and these answers are to be for ${period}. ` +
      `Fill in the template of ${period}, or if the figures are that period's, write ${period} there.`,
  );

/** @type {(sheet: Sheet, row: number) => Map<number, string>} */
const headingsIn = (sheet, row) =>
  new Map(sheet.filled(row).map(([column, text]) => [column, periodKey(text)]));

/** @type {(headings: Map<number, string>, wanted: string[]) => number[]} */
const columnsUnder = (headings, wanted) =>
  [...headings].filter(([, text]) => wanted.includes(text)).map(([column]) => column);

/**
 * Where a column Period, or others such as Year and Quarter, tell the rows apart, this period's.
 * @param {Sheet} sheet @param {number[]} rows @param {Map<number, string>} headings @param {string} period
 */
function ofPeriod(sheet, rows, headings, period) {
  const [certain, wanted] = [columnsUnder(headings, [PERIOD]).slice(0, 1), key(period)];
  const columns = certain.length ? certain : columnsUnder(headings, period_headings);
  const periods = rows.map((row) => periodKey(columns.map((column) => sheet.text(row, column)).join("")));
  if (!certain.length && !periods.some((named) => isSameFrequency(named, wanted))) return rows;
  const isThere = periods.includes(wanted);
  return rows.filter((row, index) => {
    if (["", wanted].includes(periods[index])) return true;
    if (isThere && PERIOD_LIKE.test(periods[index])) return false;
    throw otherPeriod(sheet, row, columns[columns.length - 1], period);
  });
}

/** The row with the headings, or -1. @param {Sheet} sheet @param {Place} first The first KPI. */
function headerAbove(sheet, first) {
  for (const row of [...sheet.rows.keys()].filter((each) => each < first.row).reverse()) {
    if (LABELS.includes(key(sheet.text(row, first.column)).replace(/:$/, ""))) break;
    const beside = sheet.filled(row).filter(([column]) => column !== first.column);
    const isNamed = columnsUnder(headingsIn(sheet, row), answer_headings).length > 0;
    const isHeading =
      kpi_headings.includes(key(sheet.text(row, first.column))) || !sheet.text(row, first.column);
    const namesPeriod = beside.some(([, text]) => PERIOD_LIKE.test(periodKey(text)));
    if (isNamed || (isHeading && beside.length) || namesPeriod) return row;
  }
  return -1;
}

/** @param {Sheet} sheet @param {number} header @param {number[]} rows @param {number} names @param {string} period */
function answerColumn(sheet, header, rows, names, period) {
  const headings = headingsIn(sheet, header);
  const unnamed = rows.flatMap((row) => sheet.filled(row).filter(([, text]) => isNumber(text)));
  const others = [names + 1, ...headings.keys(), ...unnamed.map(([column]) => column)].filter(
    (column) => column > names && !note_headings.includes(headings.get(column) ?? ""),
  );
  const choices = [
    columnsUnder(headings, answer_headings),
    columnsUnder(headings, [key(period)]),
    [...new Set(others)],
  ];
  const columns = choices.find((each) => each.length) ?? [];
  if (columns.length !== 1) {
    const where = columns.length
      ? `may be in column ${columns.slice(0, 8).map(letters).join(" or ")}`
      : "were not found";
    throw new Problem(`The answers ${where}. Give the right column, and no other, the heading Answer.`);
  }
  const heading = headings.get(columns[0]) ?? "";
  if (PERIOD_LIKE.test(heading) && heading !== key(period))
    throw otherPeriod(sheet, header, columns[0], period);
  return columns[0];
}

/** @param {Sheet} sheet @param {Place} first @param {string} period */
function down(sheet, first, period) {
  const header = headerAbove(sheet, first);
  const headings = headingsIn(sheet, header);
  const below = [...sheet.rows.keys()].filter((row) => row > header);
  const rows = ofPeriod(sheet, below, headings, period).filter(
    (row) => !LABELS.includes(key(sheet.text(row, first.column)).replace(/:$/, "")),
  );
  const column = answerColumn(sheet, header, rows, first.column, period);
  const unit = header < 0 ? column + 1 : columnsUnder(headings, ["unit"])[0];
  const entries = rows.map((row) => {
    const [name, value, next] = [first.column, column, column + 1].map((each) => sheet.text(row, each));
    const isLoose = note_headings.includes(headings.get(column + 1) ?? "note");
    if (sheet.separator === "," && /\d$/.test(value) && /^\d/.test(next) && isNumber(next) && isLoose) {
      throw sheet.fault(
        row,
        column,
        `${quoted(`${value},${next}`)} is split at its comma. Put it in quotes.`,
      );
    }
    if (!name && isNumber(value)) {
      throw sheet.fault(row, column, `${quoted(value)} has no KPI beside it. Name it or delete it.`);
    }
    return { name, row, column, unit: sheet.text(row, unit) };
  });
  return { header, entries: entries.filter(({ name }) => name) };
}

/** @param {Sheet} sheet @param {Place[]} places All in one row. @param {string} period */
function across(sheet, places, period) {
  const header = places[0].row;
  const headings = headingsIn(sheet, header);
  /** @param {number} row */
  const texts = (row) => places.map(({ column }) => sheet.text(row, column)).filter(Boolean);
  const filled = [...sheet.rows.keys()].filter((row) => row > header && texts(row).length);
  const units = filled.length > 1 && texts(filled[0]).every(isWord) ? filled.shift() : undefined;
  // A note under the table is not a second row of answers.
  const rows = filled.filter((row, index) => !index || !texts(row).every(isWord));
  const others = new Map([...headings].filter(([column]) => !places.some((each) => each.column === column)));
  const [row = header + 1, second] = ofPeriod(sheet, rows, others, period);
  if (second !== undefined) {
    throw new Problem(
      `There are answers in both row ${row + 1} and row ${second + 1}. Keep one row, or add a column Period.`,
    );
  }
  const loose = sheet.filled(row).find(([column]) => column > places[0].column && !headings.has(column));
  if (loose) {
    throw sheet.fault(
      row,
      loose[0],
      "this value has no heading. If a number was split at its comma, put it in quotes.",
    );
  }
  const entries = sheet.filled(header).map(([column, name]) => {
    return { name, row, column, unit: sheet.text(units ?? -1, column).replace(/^[([]|[)\]]$/g, "") };
  });
  const dating = columnsUnder(others, period_headings);
  return { header, entries: entries.filter(({ column }) => !dating.includes(column)) };
}

/** The most places that share a row, or a column. @param {Place[]} places @param {keyof Place} line */
function fullest(places, line) {
  /** @type {Map<number, number>} */
  const counts = new Map();
  for (const place of places) counts.set(place[line], (counts.get(place[line]) ?? 0) + 1);
  const [best] = [...counts].reduce((most, each) => (each[1] > most[1] ? each : most));
  return places.filter((place) => place[line] === best);
}

/** @param {Sheet} sheet @param {Place[]} places Of the KPIs' names. @param {string} period @returns {{ header: number, entries: Entry[] }} */
export function findEntries(sheet, places, period) {
  const [inRow, inColumn] = [fullest(places, "row"), fullest(places, "column")];
  const isList =
    headerAbove(sheet, inColumn[0]) >= 0 || sheet.filled(inRow[0].row).some(([, text]) => !isWord(text));
  const isAcross = inRow.length === inColumn.length ? !isList : inRow.length > inColumn.length;
  return isAcross ? across(sheet, inRow, period) : down(sheet, inColumn[0], period);
}
