/** The rows of the template, whether it is a workbook or CSV. They stand here since they must read back. */

import { UNNAMED, askedOf, bySection } from "../questionnaire/asked.js";
import { NONE, optionsOf } from "../questionnaire/choices.js";
import { Questionnaire } from "../questionnaire/questionnaire.js";
import { matcherOf, workedOutOf } from "./names.js";

/** @import { Kpi, Programme, Quantity } from "../protocol/types.js" */
/** @import { Search } from "./layout.js" */
/**
 * @typedef {object} Row
 * @property {"section" | "entry" | "option" | "heading" | "formula"} kind The last two list the worked-out KPIs.
 * @property {string[]} cells
 * @property {string} [name] Of what an entry or an option asks for.
 */

const WORKED_OUT = "Worked out from your entries";
/** In a plain CSV, the proper signs would leave its code page in doubt. @type {Record<string, string>} */
const ASCII = { "×": "*", "÷": "/", "−": "-" };

/** @param {string} number */
const grouped = (number) => number.replace(/\d+/, (whole) => whole.replace(/\B(?=(?:\d{3})+$)/g, "\u00a0"));

/** @param {Quantity} quantity */
function allowedOf(quantity) {
  if (quantity.multiple) return `Below, Yes for each that applies. No for all means: ${NONE}`;
  if (quantity.kind === "yes-no") return "Yes or No";
  return quantity.kind
    ? `One of: ${optionsOf(quantity).join("; ")}`
    : `from ${quantity.range.map(grouped).join(" to ")}`;
}

/** The labels of the rows that ask for nothing. None names anything in the programme. @param {Programme} programme @param {Search["named"]} named */
export function labelsOf(programme, named) {
  /** @type {(label: string) => string} */
  const unlike = (label) => (named(label) ? unlike(`(${label})`) : label);
  const sections = [...bySection(askedOf(programme)).keys()];
  const workedOut = workedOutOf(programme);
  return {
    sections: new Map(
      sections.some(Boolean) ? sections.map((each) => [each, unlike(`Section: ${each || UNNAMED}`)]) : [],
    ),
    heading: unlike(WORKED_OUT),
    /** @type {Map<Kpi, string>} */
    formulas: new Map(workedOut.map((kpi) => [kpi, unlike(`Worked out: ${kpi.name}`)])),
  };
}

/** @param {Programme} programme @returns {{ headings: string[], rows: Row[] }} */
export function templateRows(programme) {
  const [questionnaire, named] = [new Questionnaire(programme), matcherOf(programme)];
  const [{ asked }, labels] = [questionnaire, labelsOf(programme, named)];
  /** @param {string} text */
  const ifRequired = (text) => (asked.some(({ required }) => required) ? [text] : []);

  /** @param {Quantity} each @returns {Row[]} */
  function rowsOf(each) {
    const { name, unit, required, definition } = each;
    const cells = [name, "", unit, ...ifRequired(required ? "required" : ""), allowedOf(each), definition];
    const options = (each.multiple ? optionsOf(each) : []).map((option) => {
      // Another question may be called "Fuels: Gas".
      const label =
        named(`${name}: ${option}`)?.option === option ? `${name}: ${option}` : `${name} [${option}]`;
      return /** @type {Row} */ ({ kind: "option", name, cells: [label] });
    });
    return [{ kind: "entry", name, cells }, ...options];
  }

  /** @type {Row[]} */
  const rows = [];
  for (const [section, entries] of bySection(asked)) {
    const label = labels.sections.get(section);
    if (label) rows.push({ kind: "section", cells: [label] });
    rows.push(...entries.flatMap(rowsOf));
  }
  if (labels.formulas.size) rows.push({ kind: "heading", cells: [labels.heading] });
  for (const [{ formula, unit, definition }, label] of labels.formulas) {
    const words = formula ? questionnaire.inWords(formula).replace(/[×÷−]/g, (sign) => ASCII[sign]) : "";
    rows.push({ kind: "formula", cells: [label, "", unit, ...ifRequired(""), words, definition] });
  }
  const isPlain = !programme.questions?.length && !labels.formulas.size && !asked.some(({ kind }) => kind);
  const [first, allowed] = isPlain ? ["KPI", "Range"] : ["Question", "Allowed"];
  return { headings: [first, "Answer", "Unit", ...ifRequired("Required"), allowed, "Definition"], rows };
}
