/** Signing in with a key file, and then what there is to do. */

import { hasKeyFile, signIn } from "../protocol/enrolment.js";
import { keptReceipts } from "../protocol/history.js";
import { protocolOf } from "../protocol/protocols.js";
import { html } from "../report/markup.js";
import { guardClosing } from "./key_form.js";
import { redirect } from "./navigation.js";
import { byId, counted, download, inputById, onAction, show, showView, when } from "./ui.js";

/** @import { Member } from "../protocol/member.js" */
/** @import { PeriodView, Programme } from "../protocol/types.js" */

/** @param {PeriodView} view @param {Programme} programme @param {number} receipted The sequence in our receipt. */
function openCard({ name, deadline, own }, programme, receipted) {
  if (!protocolOf(programme).in_browser) {
    return html`<h2>${name} is open</h2>
      <p>This programme is computed among the members, so answers go through your company's agent.</p>
      <p class="actions"><a class="button" href="#/answers">How to take part</a></p>`;
  }
  if (receipted > (own?.sequence ?? 0)) {
    return html`<h2>${name} <span class="tag danger">Send again</span></h2>
      <p>The provider no longer has the answers that you hold a receipt for. Send them again by ${when(deadline)}.</p>
      <p class="actions"><a class="button primary" href="#/answers">Send your answers again</a></p>`;
  }
  return own
    ? html`<h2>${name} <span class="tag good">Sent</span></h2>
      <p>Your sealed answers have arrived. You can correct them until ${when(deadline)}.</p>
      <p class="actions"><a class="button" href="#/answers">See or correct your answers</a></p>`
    : html`<h2>${name} <span class="tag caution">Not sent yet</span></h2>
      <p>${programme.name} asks for ${counted(programme.kpis.length, "KPI")} by ${when(deadline)}. Answer those that you can.</p>
      <p class="actions"><a class="button primary" href="#/answers">Enter your answers</a></p>`;
}

/** @param {PeriodView | undefined} latest */
const reportCard = (latest) =>
  latest
    ? html`<h2>Your report</h2>
      <p>The figures for ${latest.name} are out. See where you stand in your peer group.</p>
      <p class="actions"><a class="button" href="#/report">Read the report</a></p>`
    : html`<h2>Your report</h2><p class="muted">The first report follows the close of a period.</p>`;

/** @param {PeriodView} view @param {boolean} hasReceipt */
function periodRow({ name, state, own }, hasReceipt) {
  const sent = own && (own.left_out ? `Left out: ${own.left_out}` : `Sent on ${when(own.received_at)}`);
  const states = {
    open: "Open",
    closed: "Being computed",
    released: html`<a href="#/report?until=${name}">Report</a>`,
  };
  return html`<tr>
    <th scope="row">${name}</th>
    <td>${states[state]}</td>
    <td>${sent || html`<span class="muted">None</span>`}
      ${hasReceipt && html`<button class="link" id="receipt-${name}" aria-label="Receipt for ${name}">Receipt</button>`}</td>
  </tr>`;
}

/** @param {Member} member */
async function showOverview(member) {
  const { company, group, group_size } = await member.profile();
  const [periods, receipts] = await Promise.all([member.periods(), keptReceipts(member.credentials)]);
  const open = periods.find(({ state }) => state === "open");
  show("company", company);
  show("group", `Peer group: ${group.label} · ${counted(group_size, "member")}`);
  show(
    "open-period",
    open
      ? openCard(open, await member.programme(open.programme), receipts.get(open.name)?.sequence ?? 0)
      : html`<h2>No period is open</h2><p class="muted">There is nothing to do until the operator opens the next.</p>`,
  );
  show("latest-report", reportCard(periods.findLast(({ state }) => state === "released")));
  show(
    "period-rows",
    periods.toReversed().map((view) => periodRow(view, receipts.has(view.name))),
  );
  for (const { name } of periods.filter((view) => receipts.has(view.name))) {
    const receipt = JSON.stringify(receipts.get(name)?.kept);
    byId(`receipt-${name}`).onclick = () => download(`receipt-${name}.json`, receipt, "application/json");
  }
  byId("periods").hidden = !periods.length;
  byId("unsaved").hidden = await hasKeyFile(member.credentials);
  showView("overview");
}

/** @param {import("./navigation.js").Visit} visit */
export function homePage({ member }) {
  if (member) return showOverview(member);
  onAction("sign-in-form", "sign-in-notice", async () => {
    await signIn(inputById("key-file").files?.[0] ?? new Blob(), inputById("passphrase").value);
    guardClosing(false);
    redirect("/");
  });
  return showView("sign-in");
}
