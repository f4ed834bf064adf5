/** The fields of one period. What is written in them outlives the page, encrypted with the member's key. */

import { bytesOf, context, textOf } from "../protocol/bytes.js";
import { plain } from "../protocol/record.js";
import { recordStore } from "../protocol/store.js";
import { Field } from "./field.js";
import { attempt, byId, counted, inputById, show } from "./ui.js";

/** @import { Credentials } from "../protocol/credentials.js" */
/** @import { OpenPeriod } from "../protocol/member.js" */
/** @import { Answers } from "../protocol/types.js" */
/** @import { Written } from "../reading/answers.js" */
/** @import { Mark } from "../reading/numbers.js" */

const UNSENT = "unsent answers";
const BLANK = { text: "", mark: null };
/** Half a number is not yet a mistake, so a problem waits this many milliseconds for the next key. */
const PAUSE = 700;

export class Form {
  #saving = Promise.resolve();
  /** @type {Map<Field, number>} */
  #timers = new Map();

  /** @param {Credentials} credentials @param {OpenPeriod} period @param {AbortSignal} left */
  constructor(credentials, { view, programme, earlier, sent }, left) {
    left.addEventListener("abort", () => this.#timers.forEach(clearTimeout));
    this.store = recordStore(credentials);
    this.credentials = credentials;
    // Bound to the last submission too, so that a colleague's later one is shown instead.
    this.purpose = context(UNSENT, view.programme, view.name, String(sent?.sequence ?? 0));
    this.fields = programme.kpis.map((kpi, index) => new Field(kpi, index, earlier));
    show(
      "fields",
      this.fields.map((field) => field.row()),
    );
    const given = [...(sent?.answers ?? [])];
    this.#fill(new Map(given.map(([name, value]) => [name, { text: plain(value), mark: "point" }])), true);
    this.#listen(byId("fields"));
  }

  /** @returns {Answers} */
  get answers() {
    return new Map(this.fields.flatMap(({ kpi, value }) => (value ? [[kpi.name, value]] : [])));
  }

  /** @param {EventTarget | null} input */
  indexOf(input) {
    return this.fields.findIndex(({ id }) => input instanceof Element && id === input.id);
  }

  /** @param {Map<string, Written>} written @param {boolean} blankRest */
  fill(written, blankRest) {
    this.#fill(written, blankRest);
    this.#save();
  }

  /** Whether there was anything unsent to bring back. */
  async restore() {
    const encrypted = await this.store.get(UNSENT);
    const unsent = encrypted && (await this.credentials.decrypt(encrypted, this.purpose));
    if (unsent) this.#fill(new Map(JSON.parse(textOf(unsent))), true);
    return Boolean(unsent);
  }

  async discard() {
    await this.#saving;
    await this.store.remove(UNSENT);
  }

  /** @param {Map<string, Written>} written @param {boolean} blankRest */
  #fill(written, blankRest) {
    for (const field of this.fields) {
      field.read(written.get(field.kpi.name) ?? (blankRest ? BLANK : field.written));
      inputById(field.id).value = field.written.text;
      this.#draw(field);
    }
    this.#tally();
  }

  /** @param {HTMLElement} fields */
  #listen(fields) {
    fields.addEventListener("input", ({ target }) => {
      const field = this.fields[this.indexOf(target)];
      this.#change(field, { text: inputById(field.id).value, mark: null });
    });
    fields.addEventListener("click", ({ target }) => {
      if (!(target instanceof HTMLButtonElement)) return;
      const input = inputById(target.dataset.field ?? "");
      this.#change(this.fields[this.indexOf(input)], {
        text: input.value,
        mark: /** @type {Mark} */ (target.dataset.mark),
      });
      input.focus();
    });
    fields.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
      event.preventDefault();
      byId(this.fields[this.indexOf(event.target) + 1]?.id ?? "review").focus();
    });
  }

  /** @param {Field} field @param {Written} written */
  #change(field, written) {
    field.read(written);
    clearTimeout(this.#timers.get(field));
    const draw = () => {
      this.#draw(field);
      this.#tally();
      show("spoken", byId(`${field.id}-reading`).textContent);
    };
    if (field.problem) {
      show(`${field.id}-reading`, "");
      this.#timers.set(field, setTimeout(draw, PAUSE));
    } else draw();
    this.#save();
  }

  /** @param {Field} field */
  #draw(field) {
    show(`${field.id}-reading`, field.reading());
    byId(field.id).setAttribute("aria-invalid", String(Boolean(field.problem)));
  }

  #tally() {
    const problems = this.fields.filter(({ problem }) => problem).length;
    const warned = this.fields.filter(({ warnings }) => warnings.length).length;
    const parts = [
      `${this.answers.size} of ${counted(this.fields.length, "KPI")} answered`,
      problems && `${problems} to correct`,
      warned && `${warned} to check`,
    ];
    show("tally", parts.filter(Boolean).join(" · "));
  }

  #save() {
    show("review-notice", "");
    const unsent = bytesOf(JSON.stringify(this.fields.map(({ kpi, written }) => [kpi.name, written])));
    const previous = this.#saving;
    this.#saving = attempt("failure", async () => {
      await previous;
      await this.store.put(UNSENT, await this.credentials.encrypt(unsent, this.purpose));
    });
  }
}
