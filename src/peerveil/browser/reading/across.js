/** Answers in a row, under the KPIs' names. */

import { Problem } from "../protocol/problem.js";
import { roleOf } from "./headings.js";
import { checkWidths, holdsUnits, isValue, ofPeriod, statesUnit, titlesIn } from "./layout.js";
import { isUnit } from "./mentions.js";
import { isBlank, isNumber } from "./numbers.js";
import { key, listed, quoted, wordsOf } from "./text.js";

/** @import { Entry, Note, Search } from "./layout.js" */
/** @import { Named } from "./names.js" */
/** @import { Text } from "./sheet.js" */
/** @typedef {Text & { named: Named }} Name */

/** Labels of a row that sums up the others. */
export const TOTALS = wordsOf(
  "total totals grandtotal subtotal sum summe gesamt gesamtergebnis totaal totale",
);
export const AVERAGES = wordsOf("average mean median");

/** @param {Search} search @param {number} row @param {Name[]} names */
function isSummary({ sheet }, row, names) {
  const words = sheet.filled(row).filter(({ text }) => !isValue(text) && !isBlank(text));
  const isBeside =
    words.length === 1 &&
    (words[0].column <= names[0].column || words[0].column > names[names.length - 1].column);
  return isBeside && [...TOTALS, ...AVERAGES].includes(key(words[0].text).replace(/:$/, ""));
}

/** The one row with this period's answers, and all rows with figures. @param {Search} search @param {Name[]} names */
function answerRow(search, names) {
  const { sheet, named, hasOptions } = search;
  const header = names[0].row;
  /** @param {number} row */
  const texts = (row) =>
    names.flatMap((name) =>
      sheet.text(row, name.column) ? [{ ...name, text: sheet.text(row, name.column) }] : [],
    );
  const below = search.rows.filter((row) => row > header && texts(row).length);
  const figures = below.filter((row) => texts(row).some((cell) => isValue(cell.text, cell.named.unit)));
  checkWidths(sheet, header, figures);
  const own = figures.filter((row, at) => !at || !isSummary(search, row, names));
  const worded = below.filter((row) => !texts(row).every((cell) => statesUnit(cell.text, cell.named)));
  const headings = sheet.filled(header).filter(({ text }) => !named(text));
  const [row = header + 1, second] = ofPeriod(search, own.length ? own : worded.slice(0, 1), headings);
  if (second !== undefined) {
    const option = hasOptions ? `, or give --last-row ${row + 1} to read the first` : "";
    throw new Problem(
      `${sheet.source} has answers in both row ${row + 1} and row ${second + 1}. Keep one row, or add a column Period${option}.`,
    );
  }
  return { row, figures };
}

/** @param {Search} search @param {Text[]} cells The KPIs' cells in one row. @returns {Entry[]} */
export function entriesAcross(search, cells) {
  const { sheet, named } = search;
  const names = cells.flatMap((cell) =>
    [named(cell.text) ?? []].flat().map((each) => ({ ...cell, named: each })),
  );
  const header = names[0].row;
  const { row, figures } = answerRow(search, names);

  const beside = sheet.filled(row).filter(({ column }) => !named(sheet.text(header, column)));
  const loose = beside.find(
    ({ column, text }) => column > names[0].column && !sheet.text(header, column) && isNumber(text),
  );
  if (loose) {
    const upper = sheet.filled(header).findLast(({ column }) => column < loose.column) ?? names[0];
    const lower = [upper.column, loose.column].map((column) => sheet.text(header + 1, column));
    throw sheet.fault(
      loose,
      row > header + 1 && lower.every(Boolean)
        ? `${quoted(upper.text)} spans the columns ${listed(lower)}. Keep only the one with the answer.`
        : "this value has no heading. If a number was split at its comma, put it in quotes.",
    );
  }

  const rest = search.rows.filter((each) => each !== header && each !== row && !figures.includes(each));
  const unitRows = rest.filter((each) => {
    const line = names.map(
      (name) => /** @type {[string, Named]} */ ([sheet.text(each, name.column), name.named]),
    );
    const isFull = line.every(([text]) => text) && sheet.filled(each).length > 1;
    return (each === header + 1 && each < row && line.some(([text]) => text)) || (isFull && holdsUnits(line));
  });
  const titles = rest.filter((each) => !unitRows.includes(each)).flatMap((each) => titlesIn(sheet, each));
  // Several columns of units belong to the KPIs on their left, and a single one to all.
  const isUnitColumn = (/** @type {Text} */ { column, text }) =>
    roleOf(sheet.text(header, column)) === "unit" || (!isNumber(text) && isUnit(text));
  const unitCells = beside.filter(isUnitColumn);
  const paired = unitCells.filter(
    ({ column }) => named(sheet.text(header, column - 1)) && (unitCells.length > 1 || names.length === 1),
  );
  /** @type {Note[]} */
  const general = beside
    .filter(
      (cell) =>
        !paired.includes(cell) && !["company", "kpi"].includes(roleOf(sheet.text(header, cell.column)) ?? ""),
    )
    .filter((cell) => unitCells.includes(cell) || !isNumber(cell.text))
    .map((cell) => ({
      ...cell,
      reach: roleOf(sheet.text(header, cell.column)) === "unit" ? "label" : "title",
    }));
  const corner = sheet
    .filled(header)
    .filter(({ column, text }) => !named(text) && !roleOf(text) && !isValue(sheet.text(row, column)));

  return sheet.filled(header).flatMap((name) => {
    const { column } = name;
    if (!named(name.text) && roleOf(name.text)) return [];
    const own = [
      ...unitRows
        .map((each) => ({ row: each, column, text: sheet.text(each, column) }))
        .filter(({ text }) => text),
      ...paired.filter((cell) => cell.column === column + 1),
    ];
    /** @type {Note[]} */
    const notes = [
      ...own.map((cell) => /** @type {Note} */ ({ ...cell, reach: "own" })),
      ...corner.map((cell) => /** @type {Note} */ ({ ...cell, reach: "title" })),
      ...general,
      ...titles,
    ];
    return [{ row, column, name, notes }];
  });
}
