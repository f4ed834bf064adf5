/** Fills the form from a file that is chosen or dropped, or from cells that are pasted. */

import { needsCodePage, readFile, readPasted } from "../reading/files.js";
import { listed } from "../reading/text.js";
import { attempt, byId, counted, inputById, notify } from "./ui.js";

/** @import { OpenPeriod } from "../protocol/member.js" */
/** @import { Reading } from "../reading/answers.js" */
/** @import { Form } from "./form.js" */

/** @param {Form} form @param {OpenPeriod} period @param {AbortSignal} signal */
export function acceptTables(form, { programme, view }, signal) {
  /** @param {Reading} reading @param {string} source @param {boolean} blankRest */
  function take({ written, ignored, workedOut }, source, blankRest) {
    form.fill(written, blankRest);
    const given = form.fields.filter(({ quantity }) => written.has(quantity.name));
    const [count, wrong] = [
      given.filter(({ value }) => value).length,
      given.filter(({ isWrong }) => isWrong),
    ];
    notify("table-notice", ignored.length || wrong.length ? "caution" : "good", [
      `Read ${counted(count, "answer")} from ${source}. Check below how each was understood.`,
      wrong.length > 0 &&
        ` Still to correct: ${listed(
          wrong.map(({ quantity }) => quantity.name),
          20,
        )}.`,
      ignored.length > 0 &&
        ` Left out, because the programme has no ${form.noun} of that name: ${listed(ignored, 20)}.`,
      workedOut.length > 0 && ` Left out, because they are worked out here: ${listed(workedOut, 20)}.`,
    ]);
  }

  const codePage = inputById("code-page");
  const language = navigator.language.slice(0, 2);
  codePage.value =
    codePage.querySelector(`[data-languages~="${language}"]`)?.getAttribute("value") ?? codePage.value;
  /** @type {(file: File | undefined) => unknown} */
  const takeFile = (file) =>
    file &&
    attempt("table-notice", async () => {
      const isNeeded = await needsCodePage(file);
      byId("code-page-choice").hidden = !isNeeded;
      codePage.onchange = () => takeFile(file);
      take(await readFile(file, isNeeded ? codePage.value : "utf-8", programme, view.name), file.name, true);
    });

  const picker = inputById("file");
  byId("choose").onclick = () => picker.click();
  picker.onchange = async () => {
    await takeFile(picker.files?.[0]);
    picker.value = ""; // so that the same file, corrected, can be chosen again
  };
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    addEventListener(
      type,
      (event) => {
        if (!event.dataTransfer?.types.includes("Files")) return;
        event.preventDefault();
        byId("drop").classList.toggle("over", type === "dragover");
        if (type === "drop" && !byId("enter").hidden) takeFile(event.dataTransfer.files[0]);
      },
      { signal },
    );
  }
  addEventListener(
    "paste",
    (event) => {
      const text = event.clipboardData?.getData("text/plain") ?? "";
      if (byId("enter").hidden || !/\t|\n./s.test(text)) return;
      event.preventDefault();
      // What is pasted on a radio button or a list may arrive at the page's body.
      const first = form.fieldOf(event.target) ?? form.fieldOf(document.activeElement);
      const following = first ? form.questionnaire.asked.slice(first.index) : [];
      attempt("table-notice", () =>
        take(readPasted(text, programme, view.name, following), "what you pasted", false),
      );
    },
    { signal },
  );
}
