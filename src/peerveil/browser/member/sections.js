/** The form's sections, with their progress, and the list that jumps between them. */

import { UNNAMED, bySection } from "../questionnaire/asked.js";
import { html } from "../report/markup.js";
import { leftToDo, progressOf } from "./progress.js";
import { byId, show, showText } from "./ui.js";

/** @import { Content } from "../report/markup.js" */
/** @import { Field } from "./field.js" */
/** @import { Result } from "./result.js" */

/** In a form of more than `LONG` rows, the browser lays out only the blocks that are near the screen. */
const [LONG, BLOCK] = [300, 10];

class Section {
  #drawn = "";

  /** @param {string} name @param {number} index @param {Field[]} fields @param {Result[]} results */
  constructor(name, index, fields, results) {
    this.name = name;
    this.id = `section-${index}`;
    this.fields = fields;
    this.results = results;
  }

  /** @param {string} asked What the first column holds. @returns {Content} */
  markup(asked) {
    const { id, name, fields } = this;
    const blocks = Map.groupBy(this.rows, (_, place) => Math.floor(place / BLOCK));
    return html`<div class="card section" id="${id}-card">
      ${name && html`<div class="section-head"><h2 id="${id}">${name}</h2> <span class="hint" id="${id}-count"></span></div>`}
      ${
        fields.length > 0 &&
        html`<div class="answer headings hint" aria-hidden="true"><span>${asked}</span><span>Your answer</span><span>Understood as</span></div>`
      }
      ${[...blocks.values()].map((rows) => html`<div class="rows">${rows.map((each) => each.row())}</div>`)}
    </div>`;
  }

  /** @returns {Content} */
  link() {
    const { id, name } = this;
    return html`<li><a id="${id}-link" href="#${id}"><span>${name}</span> <span class="progress" id="${id}-progress"></span></a></li>`;
  }

  /** @param {boolean} isListed */
  drawProgress(isListed) {
    const progress = progressOf(this.fields, this.results);
    const { done, of } = progress;
    if (!this.name || JSON.stringify(progress) === this.#drawn) return;
    this.#drawn = JSON.stringify(progress);
    show(`${this.id}-count`, `${done} of ${of} ${this.fields.length ? "answered" : "worked out"}`);
    if (!isListed) return;
    show(`${this.id}-progress`, [
      html`<span class="hint">${done} of ${of}</span> <progress aria-hidden="true" max="${of}" value="${done}"></progress>`,
      leftToDo(progress).map(({ tone, text }) => html` <span class="tag ${tone}">${text}</span>`),
    ]);
  }

  /** A result follows the last of its inputs, so that it is in sight when it appears. */
  get rows() {
    const places = new Map(this.fields.map(({ quantity }, place) => [quantity.name, place]));
    const following = Map.groupBy(this.results, ({ inputs }) =>
      Math.max(-1, ...inputs.map((name) => places.get(name) ?? -1)),
    );
    const rows = this.fields.flatMap((field, place) => [field, ...(following.get(place) ?? [])]);
    return [...rows, ...(following.get(-1) ?? [])];
  }
}

export class Sections {
  /** @type {Section | undefined} */
  #current;

  /** @param {Field[]} fields @param {Result[]} results @param {string} asked @param {AbortSignal} left */
  constructor(fields, results, asked, left) {
    const [fieldsIn, resultsIn] = [inSections(fields), inSections(results)];
    const names = [...new Set([...fieldsIn.keys(), ...resultsIn.keys()])];
    this.isListed = names.length > 1;
    this.all = names.map((name, index) => {
      const title = name || (this.isListed ? UNNAMED : "");
      return new Section(title, index, fieldsIn.get(name) ?? [], resultsIn.get(name) ?? []);
    });
    show(
      "fields",
      this.all.map((section) => section.markup(asked)),
    );
    byId("fields").classList.toggle("long", fields.length + results.length > LONG);
    if (this.isListed) this.#list(left);
  }

  drawProgress() {
    for (const section of this.all) section.drawProgress(this.isListed);
    this.#drawCurrent();
  }

  /** @param {AbortSignal} signal */
  #list(signal) {
    const [nav, toggle] = [byId("sections"), byId("sections-toggle")];
    show(
      "section-links",
      this.all.map((section) => section.link()),
    );
    nav.hidden = false;
    this.#point(this.all[0]);
    // On a phone the list is folded into a bar.
    const fold = () => (toggle.ariaExpanded = "false");
    toggle.onclick = () => (toggle.ariaExpanded = String(toggle.ariaExpanded !== "true"));
    byId("section-list").onclick = fold;
    byId("fields").addEventListener("pointerdown", fold);
    nav.onkeydown = ({ key }) => {
      if (key !== "Escape") return;
      fold();
      toggle.focus();
    };
    const follow = () => {
      const section = this.#inSight();
      if (section !== this.#current) this.#point(section);
    };
    addEventListener("scroll", follow, { signal, passive: true });
    byId("fields").addEventListener("focusin", () => {
      fold();
      follow();
    });
  }

  /** The one with the focus, if that is on the screen, since a short last section never reaches the top. */
  #inSight() {
    const focused = document.activeElement;
    const top = focused?.closest(".section") ? focused.getBoundingClientRect().top : -1;
    const line = 0 <= top && top < innerHeight ? top : innerHeight / 4;
    return (
      this.all.findLast(({ id }) => byId(`${id}-card`).getBoundingClientRect().top <= line) ?? this.all[0]
    );
  }

  /** @param {Section} section */
  #point(section) {
    if (this.#current) byId(`${this.#current.id}-link`).ariaCurrent = null;
    this.#current = section;
    const [list, link] = [byId("section-list"), byId(`${section.id}-link`)];
    link.ariaCurrent = "true";
    // Not by scrollIntoView, which would move the page too.
    const lowest = link.offsetTop + link.offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(link.offsetTop, Math.max(lowest, list.scrollTop));
    this.#drawCurrent();
  }

  #drawCurrent() {
    if (!this.#current) return;
    showText("current-name", this.#current.name);
    showText("current-count", byId(`${this.#current.id}-count`).textContent ?? "");
  }
}

/** @template {Field | Result} Row @param {Row[]} rows @returns {Map<string, Row[]>} */
export function inSections(rows) {
  const sections = bySection(rows.map((row) => ({ row, section: row.quantity.section })));
  return new Map([...sections].map(([name, its]) => [name, its.map(({ row }) => row)]));
}
