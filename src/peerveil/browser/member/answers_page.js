/** Entering answers, checking them, sealing them, and the receipt. */

import { FROM_DISK } from "../protocol/addresses.js";
import { mustSendAgain } from "../protocol/history.js";
import { protocolOf } from "../protocol/protocols.js";
import { html } from "../report/markup.js";
import { Form } from "./form.js";
import { entriesToSeal, showReview } from "./review.js";
import { acceptTables } from "./tables.js";
import { templateCsv } from "./template.js";
import { termsMarkup } from "./terms.js";
import { byId, counted, download, inputById, notify, onAction, show, showView, when } from "./ui.js";

/** @import { Member, OpenPeriod, Terms } from "../protocol/member.js" */
/** @import { Answers } from "../protocol/types.js" */
/** @typedef {{ terms: Terms, entries: Answers, answered: number }} Reviewed What the member has had a last look at. */

/** @param {Member} member @param {Form} form @param {OpenPeriod} period @param {Reviewed} reviewed */
async function send(member, form, { view }, { terms, entries, answered }) {
  const said = { sameAnswers: inputById("same").checked, assumeChanged: inputById("changed").checked };
  const { kept, received_at, sequence, submission } = await member.submit(view, terms, entries, said);
  await form.unsent.discard();
  show(
    "receipt",
    html`<dt>Period</dt><dd>${view.name}</dd>
      <dt>Received</dt><dd>${when(received_at)}</dd>
      <dt>Sealed</dt><dd>${counted(answered, "answer")}${sequence > 1 && ", replacing what was sent before"}</dd>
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

  show("title", html`Your answers for <span class="period">${view.name}</span>`);
  show("subtitle", `${company} · ${programme.name} · due by ${when(view.deadline)}`);
  const form = new Form(member.credentials, period, signal);
  if (await form.restore()) {
    notify("status", "caution", "These entries were kept from last time, and have not been sent.");
  } else if (sent && mustSendAgain(sent)) {
    notify("status", "caution", "The answers that you sent do not count until you send them again.");
  } else if (sent) {
    const readable = sent.entries?.size
      ? "These are the answers that you sent."
      : "You withdrew your answers.";
    const these = sent.entries ? readable : "Answers were sent with a key that is now lost.";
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
  /** @type {Reviewed} */
  let reviewed;
  /** @param {() => Answers} entriesOf Throws what blocks sealing. */
  const review = async (entriesOf) => {
    entriesOf();
    const terms = await member.terms(view);
    const entries = entriesOf(); // the member may have typed meanwhile
    reviewed = { terms, entries, answered: showReview(form, period, entries) };
    show("terms", termsMarkup(terms));
    showView("check");
  };
  onAction("review", "review-notice", () => review(() => entriesToSeal(form, period)));
  byId("withdraw").hidden = !sent || sent.entries?.size === 0;
  onAction("withdraw", "review-notice", () => review(() => new Map()));
  onAction("send-form", "send-notice", () => send(member, form, period, reviewed));
  byId("back").onclick = () => showView("enter");
  showView("enter");
}
