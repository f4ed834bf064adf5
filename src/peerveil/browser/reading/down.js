/** Answers in a column, beside the KPIs' names. */

import { Problem } from "../protocol/problem.js";
import { isPeriod, readHeadings, roleOf } from "./headings.js";
import {
  checkWidths,
  holdsUnits,
  isValue,
  ofPeriod,
  otherPeriod,
  splitAtComma,
  statesUnit,
  titlesIn,
} from "./layout.js";
import { isUnit, unitsIn } from "./mentions.js";
import { isNumber } from "./numbers.js";
import { quoted } from "./text.js";

/** @import { Entry, Note, Search } from "./layout.js" */
/** @import { Named } from "./names.js" */
/** @import { Text } from "./sheet.js" */
/** @typedef {ReturnType<typeof readHeadings> & { column: number, headings: Text[] }} Column */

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
function isLabelled({ sheet, named }, row) {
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
function headerRows(search, names) {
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

/** Each column but that of the names. An upper heading spans those to its right. @param {Search} search @param {number[]} header @param {number[]} rows @param {number} names @returns {Column[]} */
function columnsOf({ sheet, period }, header, rows, names) {
  const used = new Set([...header, ...rows].flatMap((row) => sheet.filled(row).map(({ column }) => column)));
  used.add(names + 1).delete(names);
  const lines = header.map((row) => sheet.filled(row).filter(({ column }) => column !== names));
  return [...used]
    .sort((one, other) => one - other)
    .map((column) => {
      const lowest = header.findLastIndex((row) => sheet.text(row, column));
      const headings = lines
        .slice(0, lowest + 1)
        .flatMap((line) => line.findLast((cell) => cell.column <= column) ?? []);
      return {
        column,
        headings,
        ...readHeadings(
          headings.map(({ text }) => text),
          period,
        ),
      };
    });
}

/** @param {Search} search @param {Column[]} columns @param {[number, Named][]} kpis By row. @param {number} names */
function answerColumn(search, columns, kpis, names) {
  const { sheet } = search;
  const open = columns.filter(({ role }) => !["note", "unit", "period", "date", "kpi"].includes(role ?? ""));
  const filled = open.filter(({ column }) =>
    kpis.some(([row, { unit }]) => isValue(sheet.text(row, column), unit)),
  );
  const right = (filled.some(({ column }) => column > names) ? filled : open).filter(
    ({ column }) => column > names,
  );
  const answers = open.filter(({ role }) => role === "answer");
  const ours = open.filter(({ role, isOurs }) => isOurs && ["answer", "actual", "none"].includes(role ?? ""));
  const current = answers.filter((each) => !each.otherPeriod);
  const choices = [ours.filter((each) => answers.includes(each)), current, ours, answers, right];
  let found = choices.find((each) => each.length) ?? [];

  // What is hidden is mostly left over, but a visible column may as well be last year's.
  const visible = filled.filter(({ column }) => !sheet.hiddenColumns.has(column));
  if (visible.length && found.some(({ column }) => sheet.hiddenColumns.has(column))) {
    const sure = visible.filter(
      (each) => found.includes(each) || ours.includes(each) || each.role === "actual",
    );
    found = sure.length ? sure : [...found, ...visible];
  }
  if (!filled.length && found === right) found = found.slice(0, 1);
  const other = found.every((each) => each.otherPeriod) && found.at(-1);
  if (other) throw otherPeriod(search, other.headings[0], other.otherPeriod);
  if (found.length === 1) return found[0];
  const split = found.flatMap(({ column, headings }) =>
    headings.length ? [] : kpis.flatMap(([row]) => splitAtComma(sheet, { row, column: column - 1 }) ?? []),
  );
  const places = found.slice(0, 8).map(({ column }) => sheet.columnName(column));
  const where = places.length ? `may be in column ${places.join(" or ")}` : "were not found";
  throw (
    split[0] ??
    new Problem(
      `${sheet.source}: the answers ${where}. Give the right column, and no other, the heading Answer.`,
    )
  );
}

/** @param {Search} search @param {Text[]} names The KPIs' cells in one column. @returns {Entry[]} */
export function entriesDown(search, names) {
  const { sheet, named } = search;
  const [header, nameColumn] = [headerRows(search, names), names[0].column];
  const below = search.rows.filter((row) => row > (header.at(-1) ?? -1) && !isLabelled(search, row));
  const body = below.filter((row) => named(sheet.text(row, nameColumn)));
  if (header.length) checkWidths(sheet, header[header.length - 1], body);
  const isRepeat = (/** @type {number} */ row) => roleOf(sheet.text(row, nameColumn)) === "kpi";
  const table = below.filter((row) => body.includes(row) || (sheet.filled(row).length > 1 && !isRepeat(row)));
  const headings = header.flatMap((row) => sheet.filled(row));
  const dropped = new Set(table);
  for (const row of ofPeriod(
    search,
    table,
    headings.filter(({ column }) => column !== nameColumn),
  ))
    dropped.delete(row);
  const rows = below.filter((row) => !dropped.has(row));

  const kpis = rows.flatMap((row) => {
    const found = named(sheet.text(row, nameColumn));
    return found ? [/** @type {[number, Named]} */ ([row, found])] : [];
  });
  const columns = columnsOf(search, header, body, nameColumn);
  const answers = answerColumn(search, columns, kpis, nameColumn);
  const others = columns.filter((each) => each !== answers && !["period", "date"].includes(each.role ?? ""));
  const units = others.filter(
    ({ role, column }) =>
      role === "unit" ||
      (role !== "note" && holdsUnits(kpis.map(([row, each]) => [sheet.text(row, column), each]))),
  );
  const next = columns.find(({ column }) => column === answers.column + 1);
  const mayBeCut = !next?.headings.length || next.role === "note" || next.role === "unit";

  /** @type {(row: number, found: Named) => Note[]} */
  const notesIn = (row, found) =>
    others.flatMap((each) => {
      const text = sheet.text(row, each.column);
      const isOwn = units.includes(each) || statesUnit(text, found);
      // Another column's figures say nothing of this one's, unless they look like "1000 EUR".
      const isNote = text && (isOwn || !isNumber(text) || isUnit(text));
      return isNote ? [{ row, column: each.column, text, reach: isOwn ? "own" : "near" }] : [];
    });

  // The heading of another column of figures is its own. Any other speaks of the table.
  const figures = others.filter(({ column }) => kpis.some(([row]) => isNumber(sheet.text(row, column))));
  const outside = search.rows.filter((row) => !header.includes(row) && !below.includes(row));
  const last = rows.findLast((row) => isValue(sheet.text(row, answers.column)) || body.includes(row)) ?? 0;
  /** @type {Note[]} */
  const general = [
    ...[...outside, ...rows.filter((row) => row > last)].flatMap((row) => titlesIn(sheet, row)),
    ...headings
      .filter(
        ({ column, text }) => !roleOf(text) && ![answers, ...figures].some((each) => each.column === column),
      )
      .map((cell) => /** @type {Note} */ ({ ...cell, reach: "title" })),
    ...answers.headings.map((cell) => /** @type {Note} */ ({ ...cell, reach: "near" })),
  ];

  /** @type {Note[]} */
  let section = [];
  return rows.flatMap((row) => {
    const place = { row, column: answers.column };
    const [name, value] = [sheet.text(row, nameColumn), sheet.text(row, answers.column)];
    const found = named(name);
    if (!found && (isRepeat(row) || !isValue(value) || isUnit(value))) {
      const { otherPeriod: other } = readHeadings([value], search.period);
      if (isRepeat(row) && other && row < body[body.length - 1]) throw otherPeriod(search, place, other);
      const titles = titlesIn(sheet, row).filter(({ text }) => isUnit(text) || unitsIn(text).length);
      if (titles.length && (!value || isRepeat(row) || isUnit(value))) section = titles;
      if (!name || isRepeat(row)) return [];
    }
    if (!name) throw sheet.fault(place, `${quoted(value)} has no KPI beside it. Name it or delete it.`);
    const cut =
      found &&
      mayBeCut &&
      !(next && units.includes(next) && /^1000\b/.test(sheet.text(row, next.column))) &&
      splitAtComma(sheet, place);
    if (cut) throw cut;
    const notes = found ? [...notesIn(row, found), ...section, ...general] : [];
    return [{ ...place, name: { row, column: nameColumn, text: name }, notes }];
  });
}
