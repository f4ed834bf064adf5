/** The constants that `peerveil.member_pages.rules` writes into the page. */

/**
 * @typedef {object} Rules
 * @property {string} version
 * @property {number} document_version
 * @property {number} secret_size
 * @property {{ role: string, title: string }[]} seats
 * @property {number} far_from_last
 * @property {number} reported_periods
 * @property {import("../report/types.js").Protocol[]} protocols
 * @property {Record<"iterations" | "max_iterations" | "min_passphrase" | "max_bytes", number>} key_file
 */

/** @type {Rules} */
export const rules = JSON.parse(document.getElementById("rules")?.textContent ?? "");
