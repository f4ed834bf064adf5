/** One KPI's field: what was written in it, how that is understood, and what is wrong with it. */

import { remarksOn } from "../protocol/draft.js";
import { allows, round } from "../protocol/record.js";
import { askedIn } from "../reading/mentions.js";
import { Unreadable, readNumber } from "../reading/numbers.js";
import { UNCOMPUTED } from "../reading/sheet.js";
import { exact } from "../report/exact.js";
import { html } from "../report/markup.js";
import { shown } from "./ui.js";

/** @import { Past } from "../protocol/history.js" */
/** @import { Kpi } from "../protocol/types.js" */
/** @import { Written } from "../reading/answers.js" */
/** @import { Refusal } from "../reading/numbers.js" */
/** @import { Exact } from "../report/exact.js" */
/** @import { Content } from "../report/markup.js" */

/** @type {Record<Refusal, string>} */
const REFUSALS = {
  ambiguous: "This can be read in two ways. Which do you mean?",
  mark: "This has another decimal mark than the values that came with it. Check it, and type it again.",
  percent: "This KPI is not a percentage. Write the plain number.",
  unit: "The unit or scale is not this KPI's. Convert it, and write the number alone.",
  bound: "This is a bound or an estimate. Write one number, or leave it blank.",
  dash: "A dash can mean zero or no answer. Write 0, or leave it blank.",
  error: "This is a spreadsheet's error. Correct the formula, or leave it blank.",
  text: "This is not a number. Correct it, or leave it blank.",
};
const NO_RESULT = "The formula has no stored result. Open the workbook, recalculate it and save it.";

/** @type {(kpi: Kpi, value: Exact) => string} */
export const amount = (kpi, value) => `${shown(value)} ${kpi.unit}`.trim();

/** @type {(kpi: Kpi, ends: [string, string]) => string} */
const span = (kpi, [low, high]) => `${shown(exact(low))} to ${amount(kpi, exact(high))}`;

export class Field {
  /** @type {Written} */
  written = { text: "", mark: null };
  /** Before rounding, and inside the range. @type {Exact | null} */
  value = null;
  /** It blocks sealing. */
  problem = "";
  /** @type {string[]} */
  warnings = [];
  rounding = "";

  /** @param {Kpi} kpi @param {number} index @param {Past[]} earlier */
  constructor(kpi, index, earlier) {
    this.kpi = kpi;
    this.unit = askedIn(kpi);
    this.id = `answer-${index}`;
    this.earlier = earlier;
    const past = earlier.findLast(({ unconfirmed }) => !unconfirmed);
    const last = past?.answers?.get(kpi.name);
    this.last = last ? `${shown(last)} in ${past?.period}` : "";
  }

  /** @param {Written} written */
  read(written) {
    const { kpi } = this;
    Object.assign(this, { written, value: null, problem: "", warnings: [], rounding: "" });
    try {
      const value = readNumber(written.text, { unit: this.unit, mark: written.mark, decimals: kpi.decimals });
      if (value && allows(kpi, value)) this.#accept(value);
      else if (value)
        this.problem = `Outside the range ${span(kpi, kpi.range)}. Check the value and its unit.`;
    } catch (error) {
      if (!(error instanceof Unreadable)) throw error;
      this.problem = written.text === UNCOMPUTED ? NO_RESULT : REFUSALS[error.kind];
    }
  }

  /** @returns {Content} */
  row() {
    const { id, kpi, last } = this;
    // No name, so that no form can post it; no spell check, which some browsers do online.
    return html`<div class="answer">
      <div>
        <label for="${id}">${kpi.name}</label>
        <p class="hint" id="${id}-about">${kpi.definition && html`<span class="definition">${kpi.definition}</span>`}
          ${span(kpi, kpi.range)}${last && html` · <span translate="no">You gave ${last}</span>`}</p>
      </div>
      <div class="entry">
        <input id="${id}" autocomplete="off" spellcheck="false" autocapitalize="off" enterkeyhint="next"
          inputmode="${kpi.range[0].startsWith("-") ? "text" : "decimal"}" aria-describedby="${id}-reading ${id}-about">
        <span class="hint">${kpi.unit}</span>
      </div>
      <div class="reading" id="${id}-reading" translate="no"></div>
    </div>`;
  }

  /** @returns {Content} */
  reading() {
    if (this.problem) return html`<p class="problem">${this.problem}</p>${this.#choices()}`;
    if (!this.value) return html`<span class="muted">No answer</span>`;
    return html`<b>${amount(this.kpi, round(this.kpi, this.value))}</b> ${this.remarks()}`;
  }

  /** @returns {Content} */
  remarks() {
    const rounding = this.rounding && html`<span class="hint">${this.rounding}</span>`;
    return [rounding, this.warnings.map((warning) => html`<p class="warning">${warning}</p>`)];
  }

  /** @param {Exact} value */
  #accept(value) {
    const { kpi } = this;
    const { rounded, unusual, far } = remarksOn(kpi, value, this.earlier);
    this.value = value;
    if (rounded) this.rounding = `rounded from ${shown(value)}`;
    if (unusual && kpi.usual) this.warnings.push(`Outside the usual ${span(kpi, kpi.usual)}.`);
    if (far) this.warnings.push(`Far from your ${this.last}. Is the unit right?`);
  }

  /** In words, since the digits would look as ambiguous as what was written. */
  #choices() {
    if (this.problem !== REFUSALS.ambiguous) return "";
    const [, whole, separator, rest] = /(\d+)([.,])(\d+)/.exec(this.written.text.normalize("NFKC")) ?? [];
    const [decimal, other] = separator === "." ? ["point", "comma"] : ["comma", "point"];
    /** @type {(mark: string, label: string) => Content} */
    const choice = (mark, label) =>
      html`<button type="button" data-field="${this.id}" data-mark="${mark}">${label}</button>`;
    return html`<div class="choices">
      ${choice(decimal, `${whole} point ${rest}`)} ${choice(other, `${whole} thousand ${Number(rest) || ""}`)}
    </div>`;
  }
}
