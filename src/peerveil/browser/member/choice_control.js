/** The radio buttons, tick boxes or list for a yes or no, or a choice. */

import { NONE, choiceInWords, optionsOf, ticksOf } from "../questionnaire/choices.js";
import { readChoice } from "../reading/choices.js";
import { Unreadable, orRefusal } from "../reading/numbers.js";
import { quoted } from "../reading/text.js";
import { html } from "../report/markup.js";
import { byId } from "./ui.js";

/** @import { Quantity } from "../protocol/types.js" */
/** @import { Written } from "../reading/answers.js" */
/** @import { Exact } from "../report/exact.js" */
/** @import { Content } from "../report/markup.js" */
/** @import { Understood } from "./field.js" */

/** More would fill a phone's screen, so a single choice among them is a list. */
const MAX_RADIO_BUTTONS = 7;

export class ChoiceControl {
  /** @param {Quantity} quantity @param {string} id */
  constructor(quantity, id) {
    this.quantity = quantity;
    this.id = id;
    this.options = quantity.multiple ? [...optionsOf(quantity), NONE] : optionsOf(quantity);
    this.isList = !quantity.multiple && this.options.length > MAX_RADIO_BUTTONS;
    this.hint = quantity.multiple ? "Tick all that apply" : "";
  }

  /** @returns {Content} */
  label() {
    return html`<span class="name" id="${this.id}-name">${this.quantity.name}</span>`;
  }

  /** @param {string} describedBy @returns {Content} */
  markup(describedBy) {
    const { id, options, quantity } = this;
    const about = html`id="${id}" aria-labelledby="${id}-name" aria-describedby="${describedBy}"`;
    const required = html`aria-required="${String(Boolean(quantity.required))}"`;
    const [type, role] = quantity.multiple
      ? ["checkbox", html`role="group"`]
      : ["radio", html`role="radiogroup" ${required}`];
    const control = this.isList
      ? html`<select ${about} ${required} autocomplete="off">
          <option>No answer</option>${options.map((option) => html`<option>${option}</option>`)}
        </select>`
      : html`<div class="options" ${about} ${role}>${options.map(
          (option) =>
            html`<label class="check"><input type="${type}" name="${id}" autocomplete="off"> <span>${option}</span></label>`,
        )}</div>`;
    return html`<div class="choice">${control}
      <button type="button" class="link" id="${id}-clear" aria-label="Clear ${quantity.name}">Clear</button>
    </div>`;
  }

  /** @param {Written} written @returns {Understood} */
  read({ text }) {
    const value = orRefusal(() => readChoice(this.quantity, text));
    if (!(value instanceof Unreadable)) return { value };
    return { problem: `${quoted(text)} is not among the choices. Choose here, or clear it.` };
  }

  /** @param {Exact} value @returns {Written} */
  write(value) {
    return { text: choiceInWords(this.quantity, value), mark: null };
  }

  /** @param {Written} written @param {Exact | null} value */
  put({ text }, value) {
    const ticks = value ? ticksOf(this.quantity, value) : [];
    if (value && !ticks.length) ticks.push(NONE);
    const control = byId(this.id);
    if (control instanceof HTMLSelectElement) control.selectedIndex = 1 + this.options.indexOf(ticks[0]);
    for (const [place, box] of this.#boxes().entries()) box.checked = ticks.includes(this.options[place]);
    byId(`${this.id}-clear`).toggleAttribute("disabled", !text);
  }

  /** What is written, once the member has used a box, the list or the button that clears. @param {HTMLElement} used @returns {Written} */
  take(used) {
    return { text: used instanceof HTMLButtonElement ? "" : this.#ticks(used).join("; "), mark: null };
  }

  focus() {
    const boxes = this.#boxes();
    (boxes.find(({ checked }) => checked) ?? boxes.at(0) ?? byId(this.id)).focus();
  }

  /** "None of these" and the other ticks put each other out. @param {HTMLElement} used */
  #ticks(used) {
    if (used instanceof HTMLSelectElement)
      return this.options.filter((_, at) => at + 1 === used.selectedIndex);
    const boxes = this.#boxes();
    const none = this.quantity.multiple && boxes.at(-1);
    return this.options.filter((_, at) => boxes[at].checked && (boxes[at] === none) === (used === none));
  }

  #boxes() {
    return [...byId(this.id).querySelectorAll("input")];
  }
}
