/** The filled cells of a workbook's sheet, a CSV file or a pasted range. */

import { Problem } from "../protocol/problem.js";
import { rules } from "../protocol/rules.js";

/** @typedef {{ text: string, mark?: "point" }} Cell A workbook's number has a known decimal mark. */

/** What is left of a name without case and spacing. @param {string} name */
export const key = (name) =>
  name
    .normalize("NFC")
    .toUpperCase()
    .toLowerCase()
    .replace(/^'(?=[-=+@])|[\s\0\u200b]/g, "");

/** @type {(text: string) => string} */
export const quoted = (text) => `“${text.length > 80 ? `${text.slice(0, 77)}…` : text}”`;

/** @type {(column: number) => string} */
export const letters = (column) =>
  (column >= 26 ? letters(Math.floor(column / 26) - 1) : "") + String.fromCharCode(65 + (column % 26));

/** @type {(limit: string) => Problem} */
const tooLarge = (limit) =>
  new Problem(
    `This holds more than ${limit}, which is the limit. Copy just the KPIs and their answers, and paste them here.`,
  );

/** @param {number} size */
export function checkSize(size) {
  if (size > rules.tables.max_bytes) throw tooLarge(`${rules.tables.max_bytes / 1e6} MB`);
}

export class Sheet {
  /** By row, then by column. @type {Map<number, Map<number, Cell>>} */
  rows = new Map();
  #cells = 0;

  constructor(name = "", separator = "") {
    this.name = name;
    this.separator = separator;
  }

  /** @param {number} row @param {number} column @param {Cell} cell */
  set(row, column, cell) {
    if (++this.#cells > rules.tables.max_cells)
      throw tooLarge(`${rules.tables.max_cells.toLocaleString("en")} cells`);
    if (cell.text.trim()) this.rows.set(row, (this.rows.get(row) ?? new Map()).set(column, cell));
  }

  /** @param {number} row @param {number} column @returns {Cell} */
  cell(row, column) {
    return this.rows.get(row)?.get(column) ?? { text: "" };
  }

  /** @param {number} row @param {number} column */
  text(row, column) {
    return this.cell(row, column).text.trim();
  }

  /** @param {number} row @returns {[column: number, text: string][]} */
  filled(row) {
    return [...(this.rows.get(row) ?? [])].map(([column, { text }]) => [column, text.trim()]);
  }

  /** @param {number} row @param {number} column @param {string} problem */
  fault(row, column, problem) {
    const sheet = this.name && ` of the sheet ${quoted(this.name)}`;
    return new Problem(`Row ${row + 1}, column ${letters(column)}${sheet}: ${problem}`);
  }
}
