/** The header over a list of KPIs, and which column under it holds the answers. */

import { Problem } from "../protocol/problem.js";
import { isPeriod, readHeadings, roleOf } from "./headings.js";
import { checkUncut, isValue, otherPeriod } from "./layout.js";
import { isUnit } from "./mentions.js";
import { quoted } from "./text.js";

/** @import { Name, Search } from "./layout.js" */
/** @import { Text } from "./sheet.js" */
/** @typedef {ReturnType<typeof readHeadings> & { column: number, headings: Text[], hasFigures: boolean }} Column */

const NOT_ANSWERS = ["note", "unit", "period", "date", "kpi"];
const LABELS = ["programme", "period", "date", "company", "example", "unit"];

/** The row that has both a KPI heading over the names and an answer heading. @param {Search} search @param {Text[]} names */
export const namedHeader = ({ sheet, rows }, names) =>
  rows.find(
    (row) =>
      row < names[names.length - 1].row &&
      roleOf(sheet.text(row, names[0].column)) === "kpi" &&
      sheet.filled(row).some(({ text }) => roleOf(text) === "answer"),
  );

/** Such as "Period, 2026-Q4", which stands apart from the table. @param {Search} search @param {number} row */
export function isLabelled({ sheet, named }, row) {
  const cells = sheet.filled(row);
  return cells.length === 2 && !named(cells[0].text) && LABELS.includes(roleOf(cells[0].text) ?? "");
}

/** Whether it has words or periods over the other columns, and no answers. @param {Search} search @param {number} row @param {number} column */
function isHeadingRow(search, row, column) {
  const name = search.sheet.text(row, column);
  const beside = search.sheet.filled(row).filter((cell) => cell.column !== column);
  if (!beside.length || search.named(name) || isLabelled(search, row)) return false;
  return (
    roleOf(name) === "kpi" || beside.every(({ text }) => !isValue(text) || isPeriod(text) || isUnit(text))
  );
}

/** The rows of the header, of which there may be none or several. @param {Search} search @param {Text[]} names */
export function headerRows(search, names) {
  const { row: first, column } = names[0];
  /** @param {number} row */
  const fits = (row) => search.rows.includes(row) && isHeadingRow(search, row, column);
  const above = search.rows.filter((row) => row < first).reverse();
  const nearest = above.find((row) => fits(row) || isLabelled(search, row));
  const main = namedHeader(search, names) ?? (nearest !== undefined && fits(nearest) ? nearest : undefined);
  if (main === undefined) return [];
  const rows = [main];
  while (rows.length < 3 && fits(rows[0] - 1)) rows.unshift(rows[0] - 1);
  const corner = ["", "-", search.sheet.text(main, column)];
  for (let row = main + 1; fits(row) && corner.includes(search.sheet.text(row, column)); row++)
    rows.push(row);
  return rows;
}

/**
 * Each column but that of the names. An upper heading spans those to its right.
 * @param {Search} search @param {number[]} header @param {Name[]} names @returns {Column[]}
 */
export function columnsOf({ sheet, period }, header, names) {
  const own = names[0].column;
  const cells = [...header, ...names.map(({ row }) => row)].flatMap((row) => sheet.filled(row));
  const used = new Set([own + 1, ...cells.map(({ column }) => column).filter((column) => column !== own)]);
  const lines = header.map((row) => sheet.filled(row).filter(({ column }) => column !== own));
  return [...used]
    .sort((one, other) => one - other)
    .map((column) => {
      const reaching = lines.slice(0, header.findLastIndex((row) => sheet.text(row, column)) + 1);
      const headings = reaching.flatMap((line) => line.findLast((cell) => cell.column <= column) ?? []);
      const texts = headings.map(({ text }) => text);
      const hasFigures = names.some(({ row, named }) => isValue(sheet.text(row, column), named.unit));
      return { column, headings, hasFigures, ...readHeadings(texts, period) };
    });
}

/** Those headed Answer, or else with the period, or else Actual, or else all with figures to the right of the names. @param {Column[]} open @param {number} names */
function candidates(open, names) {
  const answers = open.filter(({ role }) => role === "answer");
  const ours = open.filter(({ role, isOurs }) => isOurs && ["answer", "actual", "none"].includes(role ?? ""));
  const right = open.filter(({ column }) => column > names);
  const choices = [
    answers.filter(({ isOurs }) => isOurs),
    answers.filter((each) => !each.otherPeriod),
    ours,
    answers,
    open.filter((each) => each.role === "actual" && each.hasFigures && !each.otherPeriod),
    right.filter(({ hasFigures }) => hasFigures),
    right.slice(0, 1),
  ];
  return choices.find((each) => each.length) ?? [];
}

/** @param {Search} search @param {Column[]} columns @param {Name[]} names */
export function answerColumn(search, columns, names) {
  const { sheet } = search;
  const open = columns.filter(({ role }) => !NOT_ANSWERS.includes(role ?? ""));
  let found = candidates(open, names[0].column);

  // What is hidden is mostly left over, but a visible column may as well be last year's.
  const visible = open.filter(({ column, hasFigures }) => hasFigures && !sheet.hiddenColumns.has(column));
  if (visible.length && found.some(({ column }) => sheet.hiddenColumns.has(column))) {
    const sure = visible.filter(
      (each) => found.includes(each) || each.role === "actual" || (each.role === "none" && each.isOurs),
    );
    found = sure.length ? sure : [...found, ...visible];
  }
  const last = found.at(-1);
  if (last && found.every((each) => each.otherPeriod))
    throw otherPeriod(search, last.headings[0], last.otherPeriod);
  if (last?.role === "other" && found.length === 1) {
    const heading = quoted(last.headings.map(({ text }) => text).join(" "));
    throw sheet.fault(
      last.headings[0],
      `the figures are headed ${heading}, and the actual ones of ${search.period} are asked for. ` +
        "Give the column with those the heading Answer.",
    );
  }
  if (last && found.length === 1) return last;

  for (const { column } of found.filter(({ headings }) => !headings.length)) {
    for (const { row } of names) checkUncut(sheet, { row, column: column - 1 });
  }
  const places = found.slice(0, 8).map(({ column }) => sheet.columnName(column));
  const where = places.length ? `may be in column ${places.join(" or ")}` : "were not found";
  throw new Problem(
    `${sheet.source}: the answers ${where}. Give the right column, and no other, the heading Answer.`,
  );
}
