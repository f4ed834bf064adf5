/** CSV, and the tab-separated text that a spreadsheet puts on the clipboard. */

import { Problem } from "../protocol/problem.js";
import { rules } from "../protocol/rules.js";
import { Sheet, key } from "./sheet.js";

const SAMPLE = 100_000;

/** @param {string} text @param {string} separator One of `rules.tables.separators`. */
export function split(text, separator) {
  const cell = new RegExp(`(?: *"((?:[^"]|"")*)" *|([^${separator}\r\n]*))([${separator}]|\r\n?|\n|$)`, "y");
  const sheet = new Sheet("", separator);
  for (let row = 0, column = 0, match; cell.lastIndex < text.length && (match = cell.exec(text));) {
    const [, inQuotes, bare, end] = match;
    sheet.set(row, column, { text: inQuotes?.replaceAll('""', '"') ?? bare });
    [row, column] = end === separator ? [row, column + 1] : [row + 1, 0];
  }
  return sheet;
}

/** Split at the separator that brings out the most of `wanted`. @param {string} text @param {Set<string>} wanted */
export function readDelimited(text, wanted) {
  /** @param {string} separator */
  const fit = (separator) =>
    [...split(text.slice(0, SAMPLE), separator).rows.values()]
      .flatMap((cells) => (cells.size > 1 ? [...cells.values()] : []))
      .filter((cell) => wanted.has(key(cell.text))).length;
  const fits = [...rules.tables.separators].map(fit);
  return split(text, rules.tables.separators[fits.indexOf(Math.max(...fits))]);
}

/** UTF-8, or the UTF-16 that its first bytes announce. @param {Blob} file @returns {Promise<string>} */
export function textOfFile(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Problem("The file cannot be read. Save it, and choose it again."));
    reader.readAsText(file, "utf-8");
  });
}
