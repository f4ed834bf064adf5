/** From bytes to text, by the browser's own decoder. */

import { Problem } from "../protocol/problem.js";
import { checkSize } from "./limits.js";

/** A byte-order mark overrides the encoding. @param {Blob} file @param {string} encoding @returns {Promise<string>} */
export function textOfBlob(file, encoding) {
  checkSize(file.size);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Problem("The file cannot be read. Save it, and choose it again."));
    reader.readAsText(file, encoding);
  });
}
