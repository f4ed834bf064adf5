/** The report as sheets of cells, which `peerveil.reports.xlsx` writes. Cells are rounded by their format only. */

import { compareAll, ranked } from "./comparison.js";
import { toNumber } from "./exact.js";
import { placesFor } from "./notation.js";
import {
  amount,
  basisName,
  breaks,
  direction,
  glossary,
  groupInWords,
  reported,
  source,
  standing,
  tone,
  verdict,
  withheldInWords,
} from "./wording.js";

/** @import { Comparison } from "./comparison.js" */
/** @import { Exact } from "./exact.js" */
/** @import { Report } from "./types.js" */
/** @typedef {{ value: string | number, style: string, format: string }} Cell An empty string is a blank. */
/** @typedef {{ name: string, table: boolean, widths: number[], rows: Cell[][] }} Sheet */

/** @type {(value: string, style?: string) => Cell} */
const cell = (value, style = "plain") => ({ value, style, format: "General" });

/** @type {(value: number | null) => Cell} */
const count = (value) => ({ value: value ?? "", style: "plain", format: "0" });

/** @param {Exact | undefined} value @param {Comparison} comparison @returns {Cell} */
function number(value, { notation }, style = "plain") {
  if (!value) return cell("");
  const places = placesFor(value, notation.power ? 0 : notation.places, notation.decimals);
  return { value: toNumber(value), style, format: places ? `#,##0.${"0".repeat(places)}` : "#,##0" };
}

/** Wide enough that no number turns into ####. @param {Cell} cell */
function widthOf({ value, style, format }) {
  if (typeof value === "string") return Math.min(value.length + 5, style === "column" ? 14 : 52);
  return Math.ceil((4 / 3) * Math.log10(Math.abs(value) + 1)) + format.length + 1;
}

/** @template Row @param {string} name @param {Row[]} items @param {[string, (item: Row) => Cell][]} columns */
function table(name, items, columns) {
  const rows = [
    columns.map(([title]) => cell(title, "column")),
    ...items.map((item) => columns.map(([, make]) => make(item))),
  ];
  const widths = columns.map((_, index) =>
    rows.reduce((width, row) => Math.max(width, widthOf(row[index])), 0),
  );
  return { name, table: true, widths, rows };
}

/** @param {Report} report @param {Comparison[]} comparisons @returns {Sheet} */
function summary(report, comparisons) {
  const entry = reported(report);
  /** @type {(title: string, lines: string[]) => Cell[][]} */
  const part = (title, lines) =>
    lines.length ? [[], [cell(title, "heading")], ...lines.map((line) => [cell(line)])] : [];
  /** @param {number} side */
  const highlights = (side) =>
    ranked(comparisons, side).flatMap((comparison) => {
      const { kpi, own, centre, basis } = comparison;
      if (!own || !centre) return [];
      return `${kpi.name}: ${amount(own, comparison)} against a ${basis} of ${amount(centre, comparison)}. ${standing(comparison)}.`;
    });
  const { lead, rest } = verdict(comparisons);
  const rows = [
    [cell(report.company, "title")],
    [cell(`Benchmark report · ${entry.programme.name} · ${entry.release.period}`)],
    [],
    [cell(`${lead} ${rest}`.trim(), "own")],
    ...part("Strengths", highlights(1)),
    ...part("Weaknesses", highlights(-1)),
    ...part("The peer group", groupInWords(report)),
    ...part("How to read this report", [...glossary(entry).map((term) => term.join(": ")), source(entry)]),
  ];
  return { name: "Summary", table: false, widths: [84], rows };
}

/** @param {Report} report */
export function renderWorkbook(report) {
  const comparisons = compareAll(report);
  const { figures } = reported(report).protocol;
  const before = report.entries.at(-2)?.release.period;
  /** @typedef {[string, (comparison: Comparison) => Cell][]} Columns */
  /** @type {Columns} */
  const previous = [
    [`You in ${before}`, (row) => number(row.previous?.own, row)],
    [`${basisName(comparisons[0])} in ${before}`, (row) => number(row.previous?.centre, row)],
  ];
  const kpis = table("KPIs", comparisons, [
    ["KPI", ({ kpi }) => cell(kpi.name)],
    ["Unit", ({ kpi }) => cell(kpi.unit)],
    ["Direction", ({ kpi }) => cell(direction(kpi))],
    ["Your answer", (row) => number(row.own, row, "own")],
    ["Standing", (row) => cell(standing(row), tone(row.merit))],
    [`Gap to ${comparisons[0].basis}`, (row) => number(row.gap, row)],
    ["Gap to best in class", (row) => number(row.gapToBest, row)],
    ["Answers", ({ released }) => count(released.answers)],
    .../** @type {Columns} */ (
      figures.map(({ name, title }) => [title, (row) => number(row.figures[name], row)])
    ),
    ...(before ? previous : []),
    ["Withheld", (row) => cell(withheldInWords(row).join(" "))],
    ["Definition", ({ kpi }) => cell(kpi.definition)],
  ]);
  const points = comparisons.flatMap((comparison) =>
    comparison.trend.map((point, index) => ({
      ...point,
      comparison,
      changes: breaks(point, comparison.trend[index - 1]),
    })),
  );
  /** @typedef {[string, (point: (typeof points)[number]) => Cell][]} TrendColumns */
  const trend = table("Trend", points, [
    ["KPI", ({ kpi }) => cell(kpi.name)],
    ["Period", ({ entry }) => cell(entry.release.period)],
    ["Group", ({ entry }) => cell(entry.release.groups.map(({ label }) => label).join(" + "))],
    ["Your answer", (row) => number(row.own, row.comparison, "own")],
    ["Answers", ({ released }) => count(released.answers)],
    .../** @type {TrendColumns} */ (
      figures.map(({ name, title }) => [title, (row) => number(row.figures[name], row.comparison)])
    ),
    ["Change", ({ changes }) => cell(changes.join(", "))],
    ["Withheld", (row) => cell(withheldInWords(row).join(" "))],
  ]);
  return [summary(report, comparisons), kpis, ...(before ? [trend] : [])];
}
