/** What a file may hold of the programme besides entries: the headings of sections, and worked-out KPIs. */

import { roleOf } from "./headings.js";
import { isValue } from "./layout.js";
import { workedOutOf } from "./names.js";
import { isError } from "./numbers.js";
import { labelsOf } from "./template_rows.js";
import { key, quoted } from "./text.js";

/** @import { Programme } from "../protocol/types.js" */
/** @import { Search } from "./layout.js" */
/** @import { Sheet } from "./sheet.js" */

/** Without the rows of worked-out KPIs, whose units say nothing of the entries. @param {Search} search @param {number} column That of the names. */
export function withoutWorkedOut(search, column) {
  const { sheet, rows, named } = search;
  const kept = rows.filter((row) => {
    const text = sheet.text(row, column);
    const found = roleOf(text) ? undefined : named(text);
    // Alone, "Productivity (TEUR)" may head a section.
    return !found?.kpi.formula || (!found.isExact && sheet.filled(row).length === 1);
  });
  return { ...search, rows: kept };
}

/** The rows that head a section or list a formula, as the template has them. @param {Sheet} sheet @param {Programme} programme @param {Search["named"]} named */
export function idleRows(sheet, programme, named) {
  const { sections, heading, formulas } = labelsOf(programme, named);
  const headings = new Set([...sections.values(), heading].map(key));
  const [bare, listing] = [sections.keys(), formulas.values()].map((labels) => new Set([...labels].map(key)));
  const firsts = sheet.filledRows().map((row) => sheet.filled(row)[0]);
  const uses = Map.groupBy(firsts, ({ text }) => key(text));
  const idle = firsts.filter(({ row, column, text }) => {
    const beside = sheet.at(row, column + 1);
    if (headings.has(key(text)) && isValue(beside.text) && !isError(beside.text))
      throw sheet.fault(
        beside,
        `${quoted(text)} is a heading, and takes no answer. Move ${quoted(beside.text)} to its row.`,
      );
    // A section may be called as one of its questions.
    const [first, second] = uses.get(key(text)) ?? [];
    const isRepeated = bare.has(key(text)) && second && first.row === row && sheet.filled(row).length === 1;
    return headings.has(key(text)) || listing.has(key(text)) || isRepeated;
  });
  return new Set(idle.map(({ row }) => row));
}

/** The worked-out KPIs with a figure beside or under their names. @param {Search[]} searches @param {Programme} programme */
export function workedOutIn(searches, programme) {
  if (!workedOutOf(programme).length) return [];
  const found = searches.flatMap(({ sheet, named }) => {
    const byLabel = new Map(
      [...labelsOf(programme, named).formulas].map(([kpi, label]) => [key(label), kpi]),
    );
    const rows = sheet.filledRows().map((row) => sheet.filled(row));
    const figures = rows.flat().filter(({ text }) => isValue(text));
    const right = new Map(figures.map(({ row, column }) => [row, column]));
    const below = new Map(figures.map(({ row, column }) => [column, row]));
    return rows.flat().flatMap(({ row, column, text }) => {
      const kpi = named(text)?.kpi ?? byLabel.get(key(text));
      const isGiven = (right.get(row) ?? 0) > column || (below.get(column) ?? 0) > row;
      const isListed = byLabel.has(key(text)) && !isValue(sheet.text(row, column + 1));
      return kpi?.formula && isGiven && !isListed ? [kpi.name] : [];
    });
  });
  return [...new Set(found)];
}
