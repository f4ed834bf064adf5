/** Entering answers, checking them, sealing them, and the receipt. */

import { FROM_DISK } from "../protocol/addresses.js";
import { makeDraft } from "../protocol/draft.js";
import { mustSendAgain } from "../protocol/history.js";
import { Problem } from "../protocol/problem.js";
import { protocolOf } from "../protocol/protocols.js";
import { needsCodePage, readFile, readPasted } from "../reading/files.js";
import { listed } from "../reading/text.js";
import { html } from "../report/markup.js";
import { amount } from "./field.js";
import { Form } from "./form.js";
import { templateCsv } from "./template.js";
import { termsMarkup } from "./terms.js";
import { attempt, byId, counted, download, inputById, notify, onAction, show, showView, when } from "./ui.js";

/** @import { Member, OpenPeriod, Terms } from "../protocol/member.js" */
/** @import { Reading } from "../reading/answers.js" */

/** @param {Form} form @param {OpenPeriod} period @param {AbortSignal} signal */
function acceptTables(form, { programme, view }, signal) {
  /** @param {Reading} reading @param {string} source @param {boolean} blankRest */
  function take({ written, ignored }, source, blankRest) {
    form.fill(written, blankRest);
    const given = form.fields.filter(({ kpi }) => written.has(kpi.name));
    const [count, wrong] = [
      given.filter(({ value }) => value).length,
      given.filter(({ problem }) => problem),
    ];
    notify("table-notice", ignored.length || wrong.length ? "caution" : "good", [
      `Read ${counted(count, "answer")} from ${source}. Check below how each was understood.`,
      wrong.length > 0 &&
        ` Still to correct: ${listed(
          wrong.map(({ kpi }) => kpi.name),
          20,
        )}.`,
      ignored.length > 0 &&
        ` Left out, because the programme has no KPI of that name: ${listed(ignored, 20)}.`,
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
      const first = form.indexOf(event.target);
      const following = first < 0 ? [] : programme.kpis.slice(first);
      attempt("table-notice", () =>
        take(readPasted(text, programme, view.name, following), "what you pasted", false),
      );
    },
    { signal },
  );
}

/** @param {Form} form @param {OpenPeriod} period */
function review(form, { programme, view, earlier, sent }) {
  const wrong = form.fields.filter(({ problem }) => problem);
  if (wrong.length) {
    byId(wrong[0].id).focus();
    throw new Problem(
      `Correct ${counted(wrong.length, "answer")} first, starting with ${wrong[0].kpi.name}.`,
    );
  }
  const { answers, sameAs, historyLost } = makeDraft(programme, view.name, form.answers, earlier);
  if (!answers.size && !sent) throw new Problem("Every KPI is blank. Answer at least one.");

  const warned = form.fields.filter(({ warnings }) => warnings.length);
  const rows = [...warned, ...form.fields.filter(({ warnings }) => !warnings.length)].map((field) => {
    const value = answers.get(field.kpi.name);
    return html`<tr>
      <th scope="row">${field.kpi.name}</th>
      <td>${value ? html`<b>${amount(field.kpi, value)}</b>` : html`<span class="muted">No answer</span>`} ${field.remarks()}</td>
    </tr>`;
  });
  show("review-rows", rows);
  show("review-summary", [
    answers.size
      ? `You have answered ${answers.size} of ${counted(form.fields.length, "KPI")} for ${view.name}.`
      : `Every KPI is blank, so this withdraws your answers for ${view.name}.`,
    warned.length > 0 && ` Look again at the ${warned.length > 1 ? warned.length : "one"} marked below.`,
  ]);
  show("same-text", `These are exactly my answers for ${sameAs}, and they also hold for ${view.name}.`);
  Object.assign(inputById("same"), { required: Boolean(sameAs), checked: false });
  byId("same-check").hidden = !sameAs;
  // Only exact figures depend on what has changed.
  byId("changed-check").hidden = !historyLost || programme.policy.figures !== "exact";
  notify("send-notice", "", "");
}

/** @param {Member} member @param {Form} form @param {OpenPeriod} period @param {Terms} terms */
async function send(member, form, { view }, terms) {
  const said = { sameAnswers: inputById("same").checked, assumeChanged: inputById("changed").checked };
  const { kept, received_at, sequence, submission } = await member.submit(view, terms, form.answers, said);
  await form.discard();
  show(
    "receipt",
    html`<dt>Period</dt><dd>${view.name}</dd>
      <dt>Received</dt><dd>${when(received_at)}</dd>
      <dt>Sealed</dt><dd>${counted(form.answers.size, "answer")}${sequence > 1 && ", replacing what was sent before"}</dd>
      <dt>Open to correction until</dt><dd>${when(view.deadline)}</dd>
      <dt>Reference</dt><dd><code>${submission}</code></dd>`,
  );
  byId("save-receipt").onclick = () =>
    download(`receipt-${view.name}.json`, JSON.stringify(kept), "application/json");
  showView("sent");
}

/** @param {import("./navigation.js").MemberVisit} visit */
export async function answersPage({ member, address, signal }) {
  const { company } = await member.profile();
  const period = await member.openPeriod(address.searchParams.get("period"));
  if (!period) return showView("closed");
  const { view, programme, sent } = period;
  if (!protocolOf(programme).in_browser) return showView("agent");

  show("title", `Your answers for ${view.name}`);
  show("subtitle", `${company} · ${programme.name} · due by ${when(view.deadline)}`);
  const form = new Form(member.credentials, period, signal);
  if (await form.restore()) {
    notify("status", "caution", "These entries were kept from last time, and have not been sent.");
  } else if (sent && mustSendAgain(sent)) {
    notify("status", "caution", "The answers that you sent do not count until you send them again.");
  } else if (sent) {
    const these = sent.answers
      ? "These are the answers that you sent."
      : "Answers were sent with a key that is now lost.";
    notify("status", "good", `${these} Sending again replaces them.`);
  }
  if (!view.keys) notify("awaited", "caution", `${await member.awaited(view)} What you enter is kept.`);
  byId("correct").setAttribute("href", `#/answers?period=${view.name}`);
  acceptTables(form, period, signal);
  onAction("template", "table-notice", async () => {
    if (FROM_DISK) return download(`answers-${view.name}.csv`, templateCsv(programme, view.name), "text/csv");
    const workbook = await member.provider.request("GET", `/v1/periods/${view.name}/template`);
    download(`answers-${view.name}.xlsx`, workbook, workbook.type);
  });
  /** @type {Terms} */
  let terms;
  onAction("review", "review-notice", async () => {
    review(form, period);
    terms = await member.terms(view);
    review(form, period); // the member may have typed meanwhile
    show("terms", termsMarkup(terms));
    showView("check");
  });
  onAction("send-form", "send-notice", () => send(member, form, period, terms));
  byId("back").onclick = () => showView("enter");
  showView("enter");
}
