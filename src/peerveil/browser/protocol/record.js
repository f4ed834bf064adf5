/** Answers as fixed-point integers, and as the string of bits that `peerveil.programme.record` describes. */

import { compare, exact, powerOfTen, times } from "../report/exact.js";

/** @import { Exact } from "../report/exact.js" */
/** @import { Answers, Bytes, Kpi, Programme, Summed } from "./types.js" */

const [ANSWERED, CHANGED, CODE] = [1n, 2n, 2n];

/** In steps of the KPI's last decimal, with a half rounded to even. @param {Kpi} kpi @param {Exact} value */
function steps(kpi, value) {
  const { n, d } = times(value, powerOfTen(kpi.decimals));
  const size = n < 0n ? -n : n;
  const [whole, twiceRest] = [size / d, 2n * (size % d)];
  const nearest = twiceRest > d || (twiceRest === d && whole % 2n) ? whole + 1n : whole;
  return n < 0n ? -nearest : nearest;
}

/** @type {(kpi: Kpi, count: bigint) => Exact} */
const fromSteps = (kpi, count) => ({ n: count, d: 10n ** BigInt(kpi.decimals) });

/** @type {(kpi: Kpi, value: Exact) => Exact} */
export const round = (kpi, value) => fromSteps(kpi, steps(kpi, value));

/** The form asks about every range at every key. @type {WeakMap<string[], Exact[]>} */
const parsed = new WeakMap();

/** @param {Exact} value @param {[string, string]} ends */
export function within(value, ends) {
  const both = parsed.get(ends) ?? ends.map(exact);
  parsed.set(ends, both);
  return compare(both[0], value) <= 0 && compare(value, both[1]) <= 0;
}

/** @type {(kpi: Kpi, value: Exact) => boolean} */
export const allows = (kpi, value) => within(round(kpi, value), kpi.range);

/** @param {Kpi[]} kpis */
function layout(kpis) {
  let bits = 0n;
  const fields = kpis.map((kpi) => {
    const [lowest, highest] = kpi.range.map((end) => steps(kpi, exact(end)));
    const [offset, width] = [bits, (highest - lowest).toString(2).length];
    bits += CODE + BigInt(width);
    const places = (kpi.summands ?? []).map((summand) => {
      const place = { start: bits, limit: 1n << BigInt(summand.width) };
      bits += 1n + BigInt(summand.width);
      return place;
    });
    return { kpi, lowest, offset, width, places };
  });
  return { fields, size: Number((bits + 7n) / 8n) };
}

/** @param {Kpi[]} kpis @param {Answers} answers @param {Set<string>} changed @param {Summed} [summed] @returns {Bytes} */
export function pack(kpis, answers, changed, summed = new Map()) {
  const { fields, size } = layout(kpis);
  let bits = 0n;
  for (const { kpi, lowest, offset, places } of fields) {
    const value = answers.get(kpi.name);
    if (!value) continue;
    if (!allows(kpi, value)) throw new RangeError(`The answer to ${kpi.name} is outside its range.`);
    bits |=
      (ANSWERED | (changed.has(kpi.name) ? CHANGED : 0n) | ((steps(kpi, value) - lowest) << CODE)) << offset;
    for (const [at, count] of (summed.get(kpi.name) ?? []).entries()) {
      const [size, { start, limit }] = [count < 0n ? -count : count, places[at]];
      if (size >= limit)
        throw new RangeError(`A summand of ${kpi.name} does not fit its place in the record.`);
      bits |= (2n * size + BigInt(count < 0n)) << start;
    }
  }
  return Uint8Array.from({ length: size }, (_, index) => Number((bits >> BigInt(8 * index)) & 0xffn));
}

/** @param {Kpi[]} kpis @param {Bytes} record @returns {Answers} */
export function unpack(kpis, record) {
  const bits = record.reduceRight((higher, byte) => (higher << 8n) | BigInt(byte), 0n);
  const answered = layout(kpis).fields.filter(({ offset }) => (bits >> offset) & ANSWERED);
  return new Map(
    answered.map(({ kpi, lowest, offset, width }) => [
      kpi.name,
      fromSteps(kpi, lowest + BigInt.asUintN(width, bits >> (offset + CODE))),
    ]),
  );
}

/** @param {Programme} programme @param {Bytes} record @param {Answers} entries @returns {Bytes} */
export const packOwnCopy = ({ questions = [] }, record, entries) =>
  Uint8Array.from([...record, ...pack(questions, entries, new Set())]);

/** The answers, and the entries to all that is asked. @param {Programme} programme @param {Bytes} copy */
export function unpackOwnCopy({ questions = [], kpis }, copy) {
  const answers = unpack(kpis, copy);
  const entries = unpack(questions, copy.slice(layout(kpis).size));
  for (const { name, formula } of kpis) {
    const answer = !formula && answers.get(name);
    if (answer) entries.set(name, answer);
  }
  return { answers, entries };
}

/** In plain notation, with every decimal. @param {Exact} value Its denominator is a power of ten. */
export function plain({ n, d }) {
  const places = String(d).length - 1;
  const digits = String(n < 0n ? -n : n).padStart(places + 1, "0");
  return `${n < 0n ? "-" : ""}${places ? `${digits.slice(0, -places)}.${digits.slice(-places)}` : digits}`;
}
