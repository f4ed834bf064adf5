/**
 * The template that a page from disk gives out. It is made here from the signed programme, since a workbook
 * from the provider could hold a formula that sends away what is typed into it.
 */

/** @import { Programme } from "../protocol/types.js" */

/** An apostrophe keeps a spreadsheet from running a name. @param {string} text */
const cell = (text) => `"${text.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"`;

/** With the separator that a spreadsheet expects in this browser's language. @param {Programme} programme @param {string} period */
export function templateCsv({ name, kpis }, period) {
  const separator = (0.5).toLocaleString().includes(",") ? ";" : ",";
  const rows = [
    ["Programme", name],
    ["Period", period],
    [],
    ["KPI", "Answer", "Unit", "Range", "Definition"],
    ...kpis.map((kpi) => [kpi.name, "", kpi.unit, `from ${kpi.range.join(" to ")}`, kpi.definition]),
  ];
  return `\ufeff${rows.map((row) => `${row.map(cell).join(separator)}\r\n`).join("")}`;
}
