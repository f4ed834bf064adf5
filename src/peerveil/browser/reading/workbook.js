/** The visible sheets of an xlsx workbook. Percentages, dates and formulas without a result stay what they are. */

import { Problem } from "../protocol/problem.js";
import { rules } from "../protocol/rules.js";
import { Sheet } from "./sheet.js";
import { Zip } from "./zip.js";

/** @import { Cell } from "./sheet.js" */
/** @typedef {{ strings: string[], formats: string[], deferred: boolean }} Shared What every sheet refers to. */

const BUILT_IN_PERCENT = /^(9|10)$/;
const BUILT_IN_DATE = /^(1[4-9]|2[0-27-9]|3[0-6]|4[5-7]|5[0-8])$/;
const FORMAT_LITERAL = /"[^"]*"|[\\_*].|\[[^\]]*\]/g;
const DAY = 86_400_000;
const EPOCH = Date.UTC(1899, 11, 30);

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
    .replace(/_x([0-9a-f]{4})_/gi, (_, code) => String.fromCharCode(parseInt(code, 16)));

/** For each style, its number format without literals. @param {Document | undefined} styles */
function formatsOf(styles) {
  const custom = all(all(styles, "numFmts")[0], "numFmt");
  const codes = new Map(custom.map((each) => [attribute(each, "numFmtId"), attribute(each, "formatCode")]));
  return all(all(styles, "cellXfs")[0], "xf").map((style) => {
    const id = attribute(style, "numFmtId");
    return (
      codes.get(id)?.replace(FORMAT_LITERAL, "") ??
      (BUILT_IN_PERCENT.test(id) ? "%" : BUILT_IN_DATE.test(id) ? "d" : "")
    );
  });
}

/** To the 15 digits that a spreadsheet keeps, so that its 0.1 + 0.2 is 0.3. @param {number} number */
const digitsOf = (number) => String(Number.isSafeInteger(number) ? number : Number(number.toPrecision(15)));

/** @param {Element} cell @param {Shared} shared @returns {Cell} */
function readCell(cell, { strings, formats, deferred }) {
  const type = cell.getAttribute("t");
  if (type === "inlineStr") return { text: richText(cell) };
  const value = all(cell, "v")[0]?.textContent ?? "";
  // Libraries that cannot compute store nothing, or 0 and a request to do it later.
  if (all(cell, "f").length && (value ? deferred && value === "0" : type !== "str")) {
    return { text: rules.tables.uncomputed };
  }
  if (value && type === "s") return { text: strings[Number(value)] };
  if (value && type === "b") return { text: value === "1" ? "TRUE" : "FALSE" };
  if (!value || (type && type !== "n")) return { text: value };
  const format = formats[Number(cell.getAttribute("s"))] ?? "";
  if (format.includes("%")) return { text: `${digitsOf(100 * Number(value))}%`, mark: "point" };
  // A spreadsheet with decimal commas turns a typed 1.5 into the first of May.
  if (/[dmyhs]/i.test(format.replace(/standard/i, ""))) {
    return { text: new Date(EPOCH + DAY * Number(value)).toJSON()?.slice(0, 10) ?? "####" };
  }
  return { text: digitsOf(Number(value)), mark: "point" };
}

/** A row or cell without a reference follows the last. @param {string} name @param {Document} xml @param {Shared} shared */
function readSheet(name, xml, shared) {
  const sheet = new Sheet(name);
  let row = -1;
  for (const line of all(all(xml, "sheetData")[0], "row")) {
    row = Number(line.getAttribute("r") ?? row + 2) - 1;
    let column = -1;
    for (const cell of all(line, "c")) {
      const reference = [...(cell.getAttribute("r")?.match(/^[a-z]{1,3}/i)?.[0] ?? "")];
      column =
        (reference.reduce((number, letter) => 26 * number + (letter.charCodeAt(0) % 32), 0) || column + 2) -
        1;
      if (cell.firstElementChild) sheet.set(row, column, readCell(cell, shared));
    }
  }
  return sheet;
}

/** @param {Zip} archive */
async function readSheets(archive) {
  /** @param {string} part */
  async function xml(part) {
    const text = await archive.text(`xl/${part}`);
    const tree = text === null ? undefined : new DOMParser().parseFromString(text, "application/xml");
    if (all(tree, "parsererror").length) throw new SyntaxError(part);
    return tree;
  }
  const book = await xml("workbook.xml");
  const links = all(await xml("_rels/workbook.xml.rels"), "Relationship");
  const shared = {
    strings: all(await xml("sharedStrings.xml"), "si").map(richText),
    formats: formatsOf(await xml("styles.xml")),
    deferred: all(book, "calcPr").some((each) => ["1", "true"].includes(attribute(each, "fullCalcOnLoad"))),
  };
  const sheets = [];
  for (const entry of all(book, "sheet").filter((each) =>
    ["", "visible"].includes(attribute(each, "state")),
  )) {
    const link = links.find((each) => attribute(each, "Id") === attribute(entry, "id"));
    const tree = link && (await xml(attribute(link, "Target").replace(/^\/?(xl\/)?/, "")));
    if (!tree) throw new RangeError("A sheet is missing.");
    sheets.push(readSheet(attribute(entry, "name"), tree, shared));
  }
  if (!sheets.length) throw new RangeError("There is no sheet.");
  return sheets;
}

/** @param {Blob} file */
export async function readWorkbook(file) {
  try {
    return await readSheets(new Zip(await file.arrayBuffer()));
  } catch (error) {
    if (error instanceof Problem) throw error;
    throw new Problem(
      "The file is damaged, or is not an .xlsx workbook. Open it, and save it as .xlsx or as CSV.",
    );
  }
}
