/** The parts of a ZIP archive. All that is unpacked counts towards one limit, whatever sizes it declares. */

import { textOf } from "../protocol/bytes.js";
import { textOfBlob } from "./decoding.js";
import { checkSize } from "./limits.js";

const [END, ENTRY, STORED] = [0x06054b50, 0x02014b50, 0];

export class Zip {
  /** @type {Map<string, { packed: boolean, data: Uint8Array<ArrayBuffer> }>} */
  #parts = new Map();
  #unpacked = 0;

  /** Throws a `RangeError` if it is cut short. @param {ArrayBuffer} buffer */
  constructor(buffer) {
    const view = new DataView(buffer);
    /** @type {(at: number) => number} */
    const short = (at) => view.getUint16(at, true);
    /** @type {(at: number) => number} */
    const long = (at) => view.getUint32(at, true);
    let end = buffer.byteLength - 22;
    while (long(end) !== END) end -= 1;
    for (
      let at = long(end + 16);
      long(at) === ENTRY;
      at += 46 + short(at + 28) + short(at + 30) + short(at + 32)
    ) {
      const name = textOf(new Uint8Array(buffer, at + 46, short(at + 28)));
      const header = long(at + 42);
      const data = new Uint8Array(
        buffer,
        header + 30 + short(header + 26) + short(header + 28),
        long(at + 20),
      );
      this.#parts.set(name.toLowerCase().replaceAll("\\", "/"), { packed: short(at + 10) !== STORED, data });
    }
  }

  /** `null` if there is no such part. @param {string} name */
  async text(name) {
    const part = this.#parts.get(name.toLowerCase());
    if (!part) return null;
    const stream = new Blob([part.data]).stream();
    const reader = (
      part.packed ? stream.pipeThrough(new DecompressionStream("deflate-raw")) : stream
    ).getReader();
    const chunks = [];
    for (let chunk = (await reader.read()).value; chunk; chunk = (await reader.read()).value) {
      this.#unpacked += chunk.length;
      checkSize(this.#unpacked);
      chunks.push(chunk);
    }
    return textOfBlob(new Blob(chunks), "utf-8");
  }
}
