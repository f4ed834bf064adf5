/**
 * The JSON of `peerveil.reports.report.Report`, as far as the renderer reads it. Numbers that must stay exact
 * are strings.
 *
 * @typedef {"mean" | "stddev" | "p10" | "q1" | "median" | "q3" | "p90" | "best_in_class"} Figure
 * @typedef {"no_direction" | "not_in_protocol" | "too_few_answers" | "too_little_change"
 *   | "too_little_variety" | "dominance" | "ties"} Reason
 *
 * @typedef {object} Figures
 * @property {number | null} answers
 * @property {Partial<Record<Figure, string>>} exact Fractions; "stddev" holds the variance.
 * @property {Partial<Record<Figure, Reason>>} withheld
 *
 * @typedef {object} Kpi
 * @property {string | null} [id] By default the name. Case and spacing do not count.
 * @property {string} name
 * @property {string} unit
 * @property {string} definition
 * @property {number} decimals
 * @property {"higher" | "lower" | null} better
 *
 * @typedef {Record<"min_roster" | "min_answers" | "min_answers_spread" | "min_answers_tails" | "min_different"
 *   | "min_changed" | "min_rest_percent", number>} Policy
 * @typedef {{ name: string, protocol: "trustee" | "members", policy: Policy, kpis: Kpi[] }} Programme
 *
 * @typedef {object} Release
 * @property {string} period
 * @property {{ id: number, label: string }[]} groups
 * @property {number} members
 * @property {string} roster
 * @property {string} released_at
 * @property {Record<string, Figures>} figures
 *
 * @typedef {{ programme: Programme, release: Release, answers: Record<string, string>, counted: boolean }} Entry
 * @typedef {{ company: string, group: string, own_group: boolean, entries: Entry[] }} Report
 */

export {};
