/** What a workbook's number format adds to the stored number, in the eyes of the person who sees it. */

import { parseUnit, scaleName } from "./units.js";
import { SCALE_LETTERS } from "./vocabulary.js";

/**
 * @typedef {object} Format
 * @property {boolean} isDate
 * @property {boolean} isPercent
 * @property {number} shift The power of ten from the stored number to the one shown: 2 for `0%`, -3 for `#,##0,`.
 * @property {string} label The percent sign, currency, scale or unit that is shown with it.
 * @property {{ around: string[], decimals: number } | null} mask For a code such as `00.00`: the texts around its digits.
 */

const PART = /"[^"]*"?|[\\_*].|\[[^\]]*\]|general|standard|e[-+]|./gis;

/** What a part of a format shows as it stands. @param {string} part */
function literalOf(part) {
  if (part[0] === "[") return /^\[\$([^-\]]*)/.exec(part)?.[1] ?? "";
  if (/^["\\]/.test(part)) return part[0] === "\\" ? part[1] : part.replaceAll('"', "");
  return /^(?:[_*].|general|standard|e[-+]|[0#?,.%@])$/is.test(part) ? "" : part;
}

/** @param {string} code In Excel's notation. Its first section, for positive numbers, speaks for all. @returns {Format} */
export function parseFormat(code) {
  const all = code.match(PART) ?? [];
  const parts = all.slice(0, [...all, ";"].indexOf(";"));
  const skeleton = parts.filter((part) => /^[0#?,.%]$/.test(part)).join("");
  const isDate =
    parts.some((part) => /^(?:[dmyhs]|\[[hms]+\])$/i.test(part)) &&
    !/[#?]|^0/.test(skeleton) &&
    !/general/i.test(code);
  const isPercent = skeleton.includes("%");
  const commas = (skeleton.match(/,+(?![,0#?])/g) ?? []).join("").length;

  const shown = parts
    .map(literalOf)
    .join("")
    .replace(/[^\p{L}\p{N}\p{Sc}%‰./]+/gu, " ")
    .trim();
  let label = /[\p{L}\p{Sc}%‰]/u.test(shown) ? shown : "";
  if (commas && parseUnit(label).scale === 0) {
    // After a scaling comma, a lone k or m is a scale too.
    const letter = /(?<!\p{L})(?:[ktmb]|mm)(?!\p{L})/iu.exec(label)?.[0] ?? "";
    const scale = SCALE_LETTERS.get(letter.toLowerCase()) ?? 3 * commas;
    label = `${scaleName(scale)} ${label.replace(letter, "")}`.trim();
  }

  const around = [""];
  for (const part of parts) {
    if (part === "0") around.push("");
    else around[around.length - 1] += part === "." ? part : literalOf(part);
  }
  const isMask = /^0+(?:\.0+)?$/.test(skeleton) && !/e[-+]/i.test(code);
  return {
    isDate,
    isPercent,
    shift: (isPercent ? 2 : 0) - 3 * commas,
    label: isPercent ? "%" : label,
    mask: isMask ? { around, decimals: skeleton.split(".")[1]?.length ?? 0 } : null,
  };
}
