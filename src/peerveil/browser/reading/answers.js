/**
 * Finds a member's answers in a file's sheets. The page and the command both run this.
 * Each answer is handed on as text, to be read by numbers.js.
 */

import { Problem } from "../protocol/problem.js";
import { entriesAcross } from "./across.js";
import { namedHeader } from "./columns.js";
import { readDelimited } from "./delimited.js";
import { entriesDown } from "./down.js";
import { isSameFrequency, periodKey, roleOf } from "./headings.js";
import { isValue, otherPeriod, titlesIn } from "./layout.js";
import { askedIn } from "./mentions.js";
import { matcherOf, spellerOf } from "./names.js";
import { isBlank, settleMark } from "./numbers.js";
import { key, listed, quoted } from "./text.js";
import { withUnit } from "./unit_check.js";

/** @import { Kpi, Programme } from "../protocol/types.js" */
/** @import { Entry, Name, Search } from "./layout.js" */
/** @import { Mark } from "./numbers.js" */
/** @import { Cell, Place, Sheet } from "./sheet.js" */
/** @typedef {{ text: string, mark: Mark | null }} Written */
/** @typedef {{ headerRow?: number | null, lastRow?: number | null, decimal?: Mark | null }} Options The command's. */
/**
 * @typedef {object} Reading
 * @property {Map<string, Written>} written By KPI name.
 * @property {string[]} ignored Entries that match no KPI.
 * @property {Map<string, string>} places Where each answer stands, in words.
 */

/** Text takes the decimal mark that the example, or another cell, settles. @param {Map<Kpi, Cell>} cells @param {Mark | null} decimal */
export function withMarks(cells, example = "", decimal = null) {
  const texts = [...cells].filter(([, cell]) => !cell.mark).map(([kpi, cell]) => [cell.text, askedIn(kpi)]);
  const settled = decimal ?? settleMark([[example, ""], ...texts]);
  return new Map([...cells].map(([kpi, { text, mark }]) => [kpi.name, { text, mark: mark ?? settled }]));
}

/** Checks the programme and period where they are named, and returns the example number, if it is text. @param {Search} search @param {string} programme */
function checkLabels(search, programme) {
  const { sheet, named } = search;
  let example = "";
  for (const row of sheet.filledRows()) {
    const [label, value] = sheet.filled(row);
    const role =
      value && !named(label.text) && !named(value.text) && !roleOf(value.text)
        ? roleOf(label.text)
        : undefined;
    if (role === "programme" && key(value.text) !== key(programme)) {
      const problem = `this is for the programme ${quoted(value.text)}, and these answers are to be for ${quoted(programme)}.`;
      throw sheet.fault(value, `${problem} Fill in that programme's template.`);
    }
    if (role === "example" && sheet.separator) example = value.text;
    if (role !== "period" && role !== "date") continue;
    // With more behind it, it is a row of headings, such as "Period, 2026-Q3, 2026-Q4".
    const periods = sheet
      .filled(row)
      .slice(1)
      .map(({ text }) => periodKey(text));
    const wanted = key(search.period);
    const isHeader = sheet.filled(row).some(({ text }) => named(text) || roleOf(text) === "answer");
    const isSaid =
      role === "period" ||
      isSameFrequency(periods[0], wanted) ||
      (/^\d{4}$/.test(periods[0]) && !wanted.startsWith(periods[0]));
    if (isSaid && !isHeader && !periods.includes(wanted)) throw otherPeriod(search, value, value.text);
  }
  return example;
}

/** The cells that name KPIs. "Revenue (%)" does not, where "Revenue" is there too. @param {Search} search */
function findNames(search) {
  const { sheet, rows, named } = search;
  const cells = rows.flatMap((row) => {
    const texts = sheet.filled(row).filter(({ column }) => !sheet.cell(row, column).mark);
    const found = texts.filter(({ text }) => named(text));
    const isHeader =
      found.length && ["kpi", "answer"].every((role) => texts.some(({ text }) => roleOf(text) === role));
    return isHeader ? [] : found;
  });
  const exact = new Set(
    cells.map(({ text }) => named(text)).flatMap((each) => (each?.isExact ? [each.kpi] : [])),
  );
  /** @param {string} text */
  const strictly = (text) => {
    const found = named(text);
    return found && (found.isExact || !exact.has(found.kpi)) ? found : undefined;
  };
  const names = cells.flatMap((cell) => {
    const found = strictly(cell.text);
    return found ? [{ ...cell, named: found }] : [];
  });
  return { search: { ...search, named: strictly }, names };
}

/** The sheet with the answers. @param {Search[]} searches */
function chooseSheet(searches) {
  const found = searches.map(findNames).filter(({ names }) => names.length);
  const filled = found.filter(({ search: { sheet, rows }, names }) =>
    rows.some((row) => row >= names[0].row && sheet.filled(row).some(({ text }) => isValue(text))),
  );
  const dated = filled.filter(({ search }) => periodKey(search.sheet.name) === key(search.period));
  if (filled.length > 1 && dated.length !== 1) {
    const { sheet, hasOptions } = filled[0].search;
    throw new Problem(
      `${sheet.file} has KPIs on several sheets: ${listed(filled.map(({ search }) => search.sheet.name))}. ` +
        (hasOptions
          ? "Name the one to read with --sheet."
          : "Keep one sheet, or copy its table and paste it here."),
    );
  }
  return dated.at(0) ?? filled.at(0) ?? found.at(0);
}

/** The most names that share a row, or a column. @param {Name[]} names @param {keyof Place} line */
const fullest = (names, line) =>
  [...Map.groupBy(names, (name) => name[line]).values()].reduce((most, each) =>
    each.length > most.length ? each : most,
  );

/** The table, and the names that lie outside it. @param {Search} search @param {Name[]} names */
function findEntries(search, names) {
  const [inRow, inColumn] = [fullest(names, "row"), fullest(names, "column")];
  const { sheet, rows } = search;
  const [{ row, column, named }] = inRow;
  const isList =
    sheet.filled(row).some(({ text }) => isValue(text, named.unit) || isBlank(text)) ||
    !rows.some((each) => each > row && sheet.text(each, column));
  const isAcross =
    namedHeader(search, inColumn) === undefined &&
    (inRow.length === inColumn.length ? !isList : inRow.length > inColumn.length);
  const line = new Set(isAcross ? inRow : inColumn);
  const entries = isAcross ? entriesAcross(search, inRow) : entriesDown(search, inColumn);
  return { entries, strays: names.filter((name) => !line.has(name)) };
}

/**
 * An answer under a slightly wrong name, or outside the table, would otherwise be sealed as a blank.
 * @param {Search} search @param {Name[]} strays @param {Entry[]} unknown @param {Kpi[]} absent
 */
function checkAbsent({ sheet }, strays, unknown, absent) {
  const speller = spellerOf(absent);
  for (const entry of absent.length ? unknown : []) {
    const similar = speller(entry.name.text);
    if (!similar) continue;
    const problem = `the programme has no KPI ${quoted(entry.name.text)}. Is it ${quoted(similar.name)}?`;
    throw sheet.fault(
      entry.name,
      `${problem} Correct the name, or if it is something else, delete the entry.`,
    );
  }
  for (const { row, column, text, named } of strays) {
    const hasAnswer =
      isValue(sheet.text(row, column + 1)) ||
      (!sheet.text(row, column + 1) && isValue(sheet.text(row + 1, column)));
    if (hasAnswer && absent.includes(named.kpi))
      throw sheet.fault(
        { row, column },
        `${quoted(text)} stands apart from the other KPIs. Put them all in one table.`,
      );
  }
}

/**
 * `null` if no KPI is named.
 * @param {Sheet[]} sheets @param {Programme} programme @param {string} period @param {Options} [options] @returns {Reading | null}
 */
export function findAnswers(sheets, programme, period, options) {
  const [first, last, named] = [
    (options?.headerRow ?? 1) - 1,
    options?.lastRow ?? Infinity,
    matcherOf(programme.kpis),
  ];
  const searches = sheets.map((sheet) => {
    const rows = sheet.filledRows().filter((row) => first <= row && row < last);
    return { sheet, rows, named, period, hasOptions: options !== undefined };
  });
  const chosen = chooseSheet(searches);
  if (!chosen) {
    for (const search of searches) checkLabels(search, programme.name);
    return null;
  }
  const { search, names } = chosen;
  const { sheet } = search;
  const example = checkLabels(search, programme.name);
  const { entries, strays } = findEntries(search, names);
  // A title above --header-row holds all the same, and so does the sheet's name.
  const skipped = sheet
    .filledRows()
    .filter((row) => row < first)
    .flatMap((row) => titlesIn(sheet, row));
  const titles = [
    ...skipped,
    { row: -1, column: -1, text: sheet.name, reach: /** @type {const} */ ("title") },
  ];

  /** @type {Map<Kpi, Cell & Place>} */
  const cells = new Map();
  const unknown = [];
  for (const entry of entries) {
    const [found, cell] = [search.named(entry.name.text), sheet.cell(entry.row, entry.column)];
    const earlier = found && cells.get(found.kpi);
    if (earlier) {
      const problem = `${quoted(found.kpi.name)} is there twice, also at ${sheet.placeName(earlier)}.`;
      throw sheet.fault(entry, `${problem} Keep one of the two.`);
    }
    if (found) {
      const text = withUnit(sheet, { ...entry, notes: [...entry.notes, ...titles] }, found, programme.name);
      cells.set(found.kpi, { ...cell, text, row: entry.row, column: entry.column });
    } else if (!isBlank(cell.text.replace(/-+/, "-"))) unknown.push(entry);
  }
  checkAbsent(
    search,
    strays,
    unknown,
    programme.kpis.filter((kpi) => !cells.has(kpi)),
  );
  return {
    written: withMarks(cells, example, options?.decimal),
    ignored: unknown.map(({ name }) => name.text),
    places: new Map(
      [...cells].map(([kpi, place]) => [kpi.name, `${sheet.source}, ${sheet.placeName(place)}`]),
    ),
  };
}

/** @param {string} file @param {string | Sheet[]} content A text file's text, or a workbook's sheets. @param {Programme} programme @param {string} period @param {Options} [options] */
export function readAnswers(file, content, programme, period, options) {
  const named = matcherOf(programme.kpis);
  const isWanted = (/** @type {string} */ text) => Boolean(named(text) ?? roleOf(text));
  const sheets = typeof content === "string" ? [readDelimited(file, content, isWanted)] : content;
  const reading = findAnswers(sheets, programme, period, options);
  if (reading) return reading;
  const names = programme.kpis.map(({ name }) => name);
  throw new Problem(
    `${file} names none of the programme's KPIs: ${listed(names, 5)}. ` +
      "Fill in the template, or use these names in a table with the columns KPI and Answer.",
  );
}
