/** Exact fractions. Answers have up to 64 bits, more than a JavaScript number holds. */

/** @typedef {{ n: bigint, d: bigint }} Exact Numerator and positive denominator, not reduced. */

/** @param {number} exponent @returns {Exact} */
export function powerOfTen(exponent) {
  const power = 10n ** BigInt(Math.abs(exponent));
  return exponent < 0 ? { n: 1n, d: power } : { n: power, d: 1n };
}

/** @param {string | number} value Such as "-7/3", "12.50" or "1E-7". @returns {Exact} */
export function exact(value) {
  const match = /^(-?\d+)(?:\/(\d+)|(?:\.(\d+))?(?:e([-+]?\d{1,3}))?)$/i.exec(String(value));
  if (!match) throw new RangeError("A figure or an answer in the report is not a number.");
  const [, whole, denominator = "1", decimals = "", exponent = "0"] = match;
  const digits = { n: BigInt(whole + decimals), d: BigInt(denominator) };
  return times(digits, powerOfTen(Number(exponent) - decimals.length));
}

/** @type {(a: Exact, b: Exact) => Exact} */
export const plus = (a, b) => ({ n: a.n * b.d + b.n * a.d, d: a.d * b.d });

/** @type {(a: Exact, b: Exact) => Exact} */
export const minus = (a, b) => ({ n: a.n * b.d - b.n * a.d, d: a.d * b.d });

/** @type {(a: Exact, b: Exact) => Exact} */
export const times = (a, b) => ({ n: a.n * b.n, d: a.d * b.d });

/** `b` must be positive. @type {(a: Exact, b: Exact) => Exact} */
export const over = (a, b) => ({ n: a.n * b.d, d: a.d * b.n });

/** @type {(a: Exact) => Exact} */
export const abs = (a) => (a.n < 0n ? { n: -a.n, d: a.d } : a);

/** @type {(a: Exact) => number} */
export const sign = (a) => (a.n > 0n ? 1 : a.n < 0n ? -1 : 0);

/** @type {(a: Exact, b: Exact) => number} */
export const compare = (a, b) => sign(minus(a, b));

/** The exponent of the leading digit: 2 for 345. @param {Exact} a Not zero. */
export function magnitude(a) {
  const exponent = String(abs(a).n).length - String(a.d).length;
  return compare(abs(a), powerOfTen(exponent)) < 0 ? exponent - 1 : exponent;
}

/** `a` in steps of 10^-places, with a half rounded away from zero as in a spreadsheet. */
export function rounded(/** @type {Exact} */ a, /** @type {number} */ places) {
  const { n, d } = times(abs(a), powerOfTen(places));
  return (BigInt(sign(a)) * (2n * n + d)) / (2n * d);
}

/** For drawing and for spreadsheet cells, never for comparing. @param {Exact} a */
export function toNumber(a) {
  if (!a.n) return 0;
  const places = 20 - magnitude(a);
  return Number(`${rounded(a, places)}e${-places}`);
}
