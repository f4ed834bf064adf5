/** The visible sheets of an xlsx workbook. Formats, dates and formulas without a result stay what they are. */

import { Problem } from "../protocol/problem.js";
import { checkCells, checkElements } from "./limits.js";
import { Sheet, UNCOMPUTED } from "./sheet.js";
import { Zip } from "./zip.js";

/** @import { Place } from "./sheet.js" */
/** @typedef {{ strings: string[], formats: string[], deferred: boolean }} Shared What every sheet refers to. */

/** The built-in formats that change what a number means. @type {[RegExp, string][]} */
const BUILT_IN = [
  [/^(9|10|6[78])$/, "0%"],
  [/^(1[4-9]|2[0-27-9]|3[0-6]|4[5-7]|5[0-8]|7[1-9]|8[01])$/, "yyyy-mm-dd"],
];
const YES = ["1", "true"];
/** Passing over this many cells takes about as long as reading one. */
const SCANNED_PER_CELL = 100;

/** @type {(parent: Element | Document | undefined, name: string) => Element[]} */
const all = (parent, name) => [...(parent?.getElementsByTagNameNS("*", name) ?? [])];

/** @type {(element: Element, name: string) => string} */
const attribute = (element, name) =>
  [...element.attributes].find((each) => each.localName === name)?.value ?? "";

/** @param {Element} holder */
const richText = (holder) =>
  all(holder, "t")
    .filter((run) => run.parentElement?.localName !== "rPh")
    .map((run) => run.textContent)
    .join("")
    .replace(/_x([0-9a-f]{4})_/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));

/** For each style, its number format. @param {Document | undefined} styles */
function formatsOf(styles) {
  const custom = all(all(styles, "numFmts")[0], "numFmt");
  const codes = new Map(custom.map((each) => [attribute(each, "numFmtId"), attribute(each, "formatCode")]));
  return all(all(styles, "cellXfs")[0], "xf").map((style) => {
    const id = attribute(style, "numFmtId");
    return codes.get(id) ?? BUILT_IN.find(([ids]) => ids.test(id))?.[1] ?? "";
  });
}

/** @param {Sheet} sheet @param {Place} place @param {Element} cell @param {Shared} shared */
function readCell(sheet, { row, column }, cell, { strings, formats, deferred }) {
  const [type, result] = [cell.getAttribute("t") ?? "n", all(cell, "v").at(0)];
  const value = result?.textContent ?? "";
  // Libraries that cannot compute store nothing, or 0 and a request to do it later.
  const isUncomputed =
    all(cell, "f").length && (value ? deferred && value === "0" : type !== "str" || !result);
  if (isUncomputed) sheet.setText(row, column, UNCOMPUTED);
  else if (type === "inlineStr") sheet.setText(row, column, richText(cell) || value);
  else if (value && type === "s") sheet.setText(row, column, strings[Number(value)]);
  else if (value && type === "b") sheet.setText(row, column, YES.includes(value) ? "TRUE" : "FALSE");
  else if (!value || type !== "n" || Number.isNaN(Number(value))) sheet.setText(row, column, value);
  else sheet.setNumber(row, column, Number(value), formats[Number(cell.getAttribute("s"))] ?? "");
}

/** Either part is -1 if it is not given. @param {string} reference Such as "B7". */
function placeOf(reference) {
  const [, letters, digits] = /^([a-z]{0,3})(\d*)/i.exec(reference) ?? [];
  const column = [...letters].reduce((number, letter) => 26 * number + (letter.charCodeAt(0) % 32), 0);
  return { row: Number(digits) - 1, column: column - 1 };
}

/** @param {Sheet} sheet @param {Document} xml @param {Shared} shared */
function readSheet(sheet, xml, shared) {
  checkCells(all(xml, "c").filter((cell) => cell.firstElementChild).length);
  // A row or cell without a reference follows the last.
  let row = -1;
  for (const line of all(all(xml, "sheetData")[0], "row")) {
    row = Number(line.getAttribute("r") ?? row + 2) - 1;
    let column = -1;
    for (const cell of all(line, "c")) {
      const given = placeOf(attribute(cell, "r")).column;
      column = given < 0 ? column + 1 : given;
      if (cell.firstElementChild) readCell(sheet, { row, column }, cell, shared);
    }
  }
  const used = new Set([...sheet.rows.values()].flatMap((cells) => [...cells.keys()]));
  for (const columns of all(xml, "col")) {
    if (!YES.includes(attribute(columns, "hidden")) && Number(attribute(columns, "width") || 1)) continue;
    const [min, max] = ["min", "max"].map((end) => Number(attribute(columns, end)) - 1);
    for (const column of used) if (min <= column && column <= max) sheet.hiddenColumns.add(column);
  }
  merge(sheet, all(xml, "mergeCell"), row);
  return sheet;
}

/**
 * Nobody sees what a range covers. A label belongs to each of its rows; a number would count twice.
 * @param {Sheet} sheet @param {Element[]} ranges @param {number} lastRow
 */
function merge(sheet, ranges, lastRow) {
  let visited = 0;
  for (const range of ranges) {
    const [first, last = first] = attribute(range, "ref").split(":").map(placeOf);
    const { text, mark } = sheet.cell(first.row, first.column);
    for (let row = first.row; row <= Math.min(last.row, lastRow); row++) {
      visited += 1 + (sheet.rows.get(row)?.size ?? 0) / SCANNED_PER_CELL;
      checkCells(visited);
      sheet.clear(row, first.column + Number(row === first.row), last.column);
      if (row > first.row && !mark) sheet.setText(row, first.column, text);
    }
  }
}

/** @param {Zip} archive @param {string | undefined} part */
async function readXml(archive, part) {
  const text = part === undefined ? null : await archive.text(part);
  if (text === null) return undefined;
  checkElements(text);
  const tree = new DOMParser().parseFromString(text, "application/xml");
  if (all(tree, "parsererror").length) throw new SyntaxError(part);
  return tree;
}

/** The parts that a part refers to. That of the package as a whole is "". @param {Zip} archive @param {string} part */
async function linksOf(archive, part) {
  const links = await readXml(archive, part.replace(/[^/]*$/, "_rels/$&.rels"));
  return all(links, "Relationship").map((link) => ({
    id: attribute(link, "Id"),
    type: attribute(link, "Type").replace(/.*\//, ""),
    part: decodeURIComponent(new URL(attribute(link, "Target"), `file:///${part}`).pathname.slice(1)),
  }));
}

/** @param {string} file @param {Zip} archive */
async function readSheets(file, archive) {
  const main =
    (await linksOf(archive, "")).find(({ type }) => type === "officeDocument")?.part ?? "xl/workbook.xml";
  const [book, links] = [await readXml(archive, main), await linksOf(archive, main)];
  /** @param {string} wanted */
  const linked = (wanted) => readXml(archive, links.find(({ type }) => type === wanted)?.part);
  const shared = {
    strings: all(await linked("sharedStrings"), "si").map(richText),
    formats: formatsOf(await linked("styles")),
    deferred: all(book, "calcPr").some((each) => YES.includes(attribute(each, "fullCalcOnLoad"))),
  };
  const sheets = [];
  for (const entry of all(book, "sheet").filter((each) =>
    ["", "visible"].includes(attribute(each, "state")),
  )) {
    const tree = await readXml(archive, links.find(({ id }) => id === attribute(entry, "id"))?.part);
    if (!tree) throw new RangeError("A sheet is missing.");
    sheets.push(readSheet(new Sheet(file, attribute(entry, "name")), tree, shared));
  }
  if (!sheets.length) throw new RangeError("There is no sheet.");
  return sheets;
}

/** @param {File} file */
export async function readWorkbook(file) {
  try {
    return await readSheets(file.name, new Zip(await file.arrayBuffer()));
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw new Problem(
      "The file is damaged, or is not an .xlsx workbook. The page reads no .ods, .xlsb or .zip. " +
        "Open it, and save it as .xlsx or as CSV.",
    );
  }
}
