/** Which KPI of an earlier programme a KPI continues. It mirrors `peerveil.programme.lineage`. */

/** @import { Quantity } from "./types.js" */

/**
 * Without case and spacing. It joins the letters that Python's `casefold` joins, so not "ı" and "i".
 * @param {string} text
 */
export const fold = (text) =>
  text
    .toLowerCase()
    .replace(/[^ı]+/g, (letters) => letters.toUpperCase())
    .replace(/\p{White_Space}/gu, "");

/**
 * Finds a KPI's form among `earlier`. One that gains an id is found by its name.
 * @template {Quantity} K @param {K[]} earlier @returns {(kpi: Quantity) => K | undefined}
 */
export function predecessorIn(earlier) {
  const byId = new Map(earlier.map((kpi) => [fold(kpi.id ?? kpi.name), kpi]));
  return (kpi) => byId.get(fold(kpi.id ?? kpi.name)) ?? byId.get(fold(kpi.name));
}
