/** A member's answers from a file or the clipboard. Each is handed on as text, to be read in its field. */

import { hex } from "../protocol/bytes.js";
import { Problem } from "../protocol/problem.js";
import { rules } from "../protocol/rules.js";
import { readDelimited, split, textOfFile } from "./delimited.js";
import { isSameFrequency, periodKey, scaleIn } from "./headings.js";
import { findEntries, isNumber, otherPeriod } from "./layout.js";
import { isSameUnit, settleMark } from "./numbers.js";
import { checkSize, key, quoted } from "./sheet.js";
import { readWorkbook } from "./workbook.js";

/** @import { Kpi, Programme } from "../protocol/types.js" */
/** @import { Place } from "./layout.js" */
/** @import { Mark } from "./numbers.js" */
/** @import { Cell, Sheet } from "./sheet.js" */
/** @typedef {{ text: string, mark: Mark | null }} Written */
/** @typedef {{ written: Map<string, Written>, ignored: string[] }} Reading By KPI name; and what matches no KPI. */

const [ZIP, OLD_OFFICE] = ["504b0304", "d0cf11e0"];

/** Refused only where it matters: a CSV in an old encoding is mostly plain ASCII. @param {string} text */
function checkDecoded(text) {
  if (text.includes("\ufffd")) {
    throw new Problem(
      "The file is not UTF-8 text, so its names or units cannot be read. Save it as .xlsx, or as “CSV UTF-8”.",
    );
  }
}

/** @param {Kpi[]} kpis */
function byKey(kpis) {
  const withUnit = kpis.flatMap((kpi) =>
    ["()", "[]"].map(([a, b]) => ({ name: kpi.name + a + kpi.unit + b, kpi })),
  );
  return new Map(
    [...withUnit, ...kpis.map((kpi) => ({ name: kpi.name, kpi }))].map(({ name, kpi }) => [key(name), kpi]),
  );
}

/** Text takes the decimal mark that the example, or another cell, settles. @param {Map<Kpi, Cell>} cells */
function withMarks(cells, example = "") {
  const texts = [...cells].filter(([, cell]) => !cell.mark).map(([kpi, cell]) => [cell.text, kpi.unit]);
  const settled = settleMark([[example, ""], ...texts]);
  return new Map([...cells].map(([kpi, { text, mark }]) => [kpi.name, { text, mark: mark ?? settled }]));
}

/**
 * Checks the programme and period where they are named, and returns the example number, if it is text.
 * @param {Sheet} sheet @param {number[]} rows @param {string} programme @param {string} period
 */
function checkLabels(sheet, rows, programme, period) {
  let example = "";
  for (const row of rows.filter((each) => sheet.filled(each).length > 1)) {
    const [[, text], [column, value]] = sheet.filled(row);
    const label = key(text).replace(/:$/, "");
    if (label === key(rules.tables.programme) && key(value) !== key(programme)) {
      checkDecoded(value);
      const problem = `this is for the programme ${quoted(value)}, and these answers are to be for ${quoted(programme)}.`;
      throw sheet.fault(row, column, `${problem} Fill in that programme's template.`);
    }
    const named = periodKey(value);
    const isPeriod =
      label === key(rules.tables.period) ||
      (rules.tables.period_headings.includes(label) && isSameFrequency(named, key(period)));
    if (isPeriod && named !== key(period)) throw otherPeriod(sheet, row, column, period);
    if (label === key(rules.tables.example) && sheet.separator) example = value;
  }
  return example;
}

/** A scale over an answer must be its KPI's. @param {Sheet} sheet @param {Place[]} over @param {Kpi} kpi */
function checkScale(sheet, over, kpi) {
  if ([...rules.numbers.percent_words, ...rules.numbers.fraction_words].includes(key(kpi.unit))) return;
  const own = scaleIn(`(${kpi.unit}`) ?? scaleIn(kpi.name);
  for (const { row, column } of over) {
    const text = sheet.text(row, column);
    if (![undefined, own].includes(scaleIn(`(${text}`))) {
      const problem = `${quoted(text)} names a scale that ${quoted(kpi.name)} is not asked in, and none is applied.`;
      const unit = kpi.unit ? quoted(kpi.unit) : "full";
      throw sheet.fault(row, column, `${problem} Give its answer in ${unit}, and delete those words.`);
    }
  }
}

/** The sheet with the answers, and where it names KPIs. @param {Sheet[]} sheets @param {Map<string, Kpi>} kpis */
function chooseSheet(sheets, kpis) {
  const named = sheets
    .map((sheet) => {
      const cells = [...sheet.rows.keys()].flatMap((row) =>
        sheet.filled(row).map(([column, text]) => ({ row, column, text })),
      );
      const places = cells.filter(({ text }) => kpis.has(key(text)));
      return {
        sheet,
        places,
        hasNumbers: cells.some(({ row, text }) => row >= places[0]?.row && isNumber(text)),
      };
    })
    .filter(({ places }) => places.length);
  const filled = named.filter(({ hasNumbers }) => hasNumbers);
  if (filled.length > 1) {
    const names = filled.map(({ sheet }) => quoted(sheet.name)).join(" and ");
    throw new Problem(
      `There are answers on the sheets ${names}. Keep one sheet, or copy its table and paste it here.`,
    );
  }
  return filled.at(0) ?? named.at(0);
}

/** `null` if no KPI is named. @param {Sheet[]} sheets @param {Programme} programme @param {string} period @returns {Reading | null} */
function readSheets(sheets, programme, period) {
  const kpis = byKey(programme.kpis);
  const chosen = chooseSheet(sheets, kpis);
  if (!chosen) {
    for (const sheet of sheets) checkLabels(sheet, [...sheet.rows.keys()], programme.name, period);
    return null;
  }
  const { sheet, places } = chosen;
  const { header, entries } = findEntries(sheet, places, period);
  const taken = new Set([header, ...entries.filter(({ name }) => kpis.has(key(name))).map(({ row }) => row)]);
  const rest = [...sheet.rows.keys()].filter((row) => !taken.has(row));
  const example = checkLabels(sheet, rest, programme.name, period);

  const top = header < 0 ? places[0].row : header;
  const titles = [...sheet.rows.keys()]
    .filter((row) => row < top && sheet.filled(row).length === 1)
    .map((row) => ({ row, column: sheet.filled(row)[0][0] }))
    .filter(({ row, column }) => scaleIn(sheet.text(row, column)));
  /** @param {Place} place */
  const isForeign = ({ row, column }) =>
    !kpis.has(key(sheet.text(row, column))) && key(sheet.text(row, column)) !== key(programme.name);

  /** @type {Map<Kpi, Cell>} */
  const cells = new Map();
  const ignored = [];
  for (const { name, row, column, unit } of entries) {
    const [kpi, cell] = [kpis.get(key(name)), sheet.cell(row, column)];
    const hasAnswer = /\d/.test(cell.text);
    if (hasAnswer) checkDecoded(name + unit + cell.text);
    if (!kpi) {
      if (hasAnswer) ignored.push(name);
    } else if (cells.has(kpi)) {
      throw sheet.fault(row, column, `${quoted(kpi.name)} is there twice. Keep one of the two.`);
    } else if (hasAnswer && unit && kpi.unit && !isSameUnit(key(unit), key(kpi.unit))) {
      const problem = `${quoted(kpi.name)} is given in ${quoted(unit)}, and the programme asks for ${quoted(kpi.unit)}.`;
      throw sheet.fault(
        row,
        column,
        `${problem} Convert the answer if they differ, and write the programme's unit.`,
      );
    } else {
      if (hasAnswer && !unit) checkScale(sheet, [...titles, { row: header, column }].filter(isForeign), kpi);
      cells.set(kpi, cell);
    }
  }
  if (![...cells.values()].some(({ text }) => text)) {
    throw new Problem("Every KPI in the table is blank. Fill in at least one, beside or under its name.");
  }
  return { written: withMarks(cells, example), ignored };
}

/** @param {Blob} file @param {Programme} programme @param {string} period @returns {Promise<Reading>} */
export async function readFile(file, programme, period) {
  checkSize(file.size);
  const start = hex(new Uint8Array(await file.slice(0, 4).arrayBuffer()));
  if (start === OLD_OFFICE) {
    throw new Problem(
      "This is an old .xls workbook, or has a password. Save it as .xlsx without one, or as CSV.",
    );
  }
  const text = start === ZIP ? "" : await textOfFile(file);
  const wanted = new Set([
    ...byKey(programme.kpis).keys(),
    ...rules.tables.kpi_headings,
    ...rules.tables.answer_headings,
  ]);
  const reading = readSheets(
    start === ZIP ? await readWorkbook(file) : [readDelimited(text, wanted)],
    programme,
    period,
  );
  if (!reading) {
    checkDecoded(text);
    throw new Problem(
      `The file names none of the programme's KPIs, such as ${quoted(programme.kpis[0].name)}. ` +
        "Fill in the template, or use these names in a table with the columns KPI and Answer.",
    );
  }
  return reading;
}

/**
 * A table with the KPIs' names, or one row or column of bare values, which go to `following` in turn.
 * @param {string} text @param {Programme} programme @param {string} period @param {Kpi[]} following @returns {Reading}
 */
export function readPasted(text, programme, period, following) {
  checkSize(text.length);
  const named = readSheets([split(text, "\t")], programme, period);
  if (named) return named;
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const values = lines.length > 1 ? lines : lines[0].split("\t");
  if (!following.length || values.some((value) => value.includes("\t"))) {
    throw new Problem(
      "What you pasted names none of the programme's KPIs. Copy their names with the answers, " +
        "or paste one column of answers into the field where it starts.",
    );
  }
  if (values.length > following.length) {
    throw new Problem(
      `You pasted ${values.length} values, and from ${quoted(following[0].name)} on there is room for ${following.length}. ` +
        "Copy the answers without their heading, and paste them into the field where they start.",
    );
  }
  return {
    written: withMarks(new Map(values.map((value, index) => [following[index], { text: value }]))),
    ignored: [],
  };
}
