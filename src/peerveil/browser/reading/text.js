/** People's text: the forms in which it is compared, and how a message shows it. */

/** @type {[RegExp, string][]} */
const LOOKALIKES = [
  [/[\t\u00a0\u2007\u2009\u202f\u3000]/g, " "],
  [/[\u2010-\u2014\u2212]/g, "-"],
  [/\u2019/g, "'"],
  [/[\0\u200b\u200e\u200f\ufeff]/g, ""],
];
const PLAIN = /^[ -~]*$/;

/** In lower case, with one sort of space, dash, apostrophe and digit. @param {string} text */
export function fold(text) {
  if (PLAIN.test(text)) return text.trim().toLowerCase();
  const narrow = text.normalize("NFC").replace(/[\uff01-\uff5e]/g, (wide) => wide.normalize("NFKC"));
  return LOOKALIKES.reduce((folded, [other, plain]) => folded.replace(other, plain), narrow)
    .trim()
    .toLowerCase();
}

/** What is left of a name without case and spacing. By way of capitals, so that ß is ss. @param {string} name */
export const key = (name) => fold(name.toUpperCase()).replace(/\s/g, "");

/** @param {string} list Words, with spaces between. */
export const wordsOf = (list) => list.trim().split(/\s+/);

/** Short, and with control characters spelt out, so that a file cannot write to the terminal. @param {string} text */
export const quoted = (text) =>
  `“${text.length > 80 ? `${text.slice(0, 77)}…` : text}”`.replace(
    /[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );

/** @param {string[]} names */
export const listed = (names, most = 12) =>
  names.slice(0, most).map(quoted).join(", ") +
  (names.length > most ? ` and ${names.length - most} more` : "");

/**
 * A measure of how much of another name this one has in common, from 0 to 1.
 * It finds their longest common subsequence with one bit for each letter (Crochemore et al., 2001).
 * @param {string} name @returns {(other: string) => number}
 */
export function likenessTo(name) {
  const [letters, places] = [[...key(name)], new Map()];
  for (const [at, letter] of letters.entries())
    places.set(letter, (places.get(letter) ?? 0n) | (1n << BigInt(at)));
  const all = (1n << BigInt(letters.length)) - 1n;
  return (other) => {
    let unmatched = all;
    for (const letter of other) {
      const found = unmatched & (places.get(letter) ?? 0n);
      unmatched = ((unmatched + found) | (unmatched - found)) & all;
    }
    const common = (all ^ unmatched).toString(2).replaceAll("0", "").length;
    return (2 * common) / (letters.length + other.length);
  };
}
