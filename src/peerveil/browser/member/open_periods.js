/** The overview's card for each open period, which says what there is to do. */

import { isWithdrawal, mustSendAgain } from "../protocol/history.js";
import { protocolOf } from "../protocol/protocols.js";
import { askedOf } from "../questionnaire/asked.js";
import { html } from "../report/markup.js";
import { redirect } from "./navigation.js";
import { termsMarkup } from "./terms.js";
import { byId, counted, nounOf, onAction, show, when } from "./ui.js";

/** @import { Past } from "../protocol/history.js" */
/** @import { Member, OpenPeriod } from "../protocol/member.js" */
/** @import { PeriodView } from "../protocol/types.js" */
/** @import { Content } from "../report/markup.js" */
/** @typedef {{ markup: Content, sendAgain?: () => Promise<unknown> }} Card */

/** One click, so the card shows all that the check before sealing would. @param {Member} member @param {OpenPeriod} period @param {Past} sent @returns {Promise<Card>} */
async function sendAgainCard(member, { view }, { answers, lost }) {
  const { name, deadline } = view;
  const why = lost
    ? "The provider no longer has the answers that you hold a receipt for."
    : "The keys that your answers were sealed to are no longer in use.";
  const heading = html`<h2>${name} <span class="tag danger">Send again</span></h2>
    <p>${why} They count only if you send them again by ${when(deadline)}.</p>`;
  if (!answers) {
    return {
      markup: html`${heading}<p>They were encrypted with a key that is lost.</p>
        <p class="actions"><a class="button primary" href="#/answers?period=${name}">Enter your answers</a></p>`,
    };
  }
  const terms = await member.terms(view);
  return {
    markup: html`${heading}${termsMarkup(terms)}
      <div class="notice" id="again-notice-${name}" role="alert"></div>
      <p class="actions"><button class="primary" id="again-${name}">Send again</button> <a href="#/answers?period=${name}">See or correct them first</a></p>`,
    sendAgain: () => member.sendAgain(view, terms),
  };
}

/** @param {Member} member @param {OpenPeriod} period @returns {Promise<Card>} */
async function openCard(member, period) {
  const { view, programme, sent } = period;
  const { name, deadline } = view;
  const mustResend = sent && mustSendAgain(sent);
  /** @type {(tag: Content, text: Content, action: string, look?: string) => Card} */
  const card = (tag, text, action, look = "") => ({
    markup: html`<h2>${name} ${tag}</h2><p>${text}</p>
      <p class="actions"><a class="button ${look}" href="#/answers?period=${name}">${action}</a></p>`,
  });
  if (!protocolOf(programme).in_browser) {
    const text = "This programme is computed among the members, so answers go through your company's agent.";
    return card("is open", text, "How to take part");
  }
  if (!view.keys) {
    const text = [
      await member.awaited(view),
      mustResend && " You must then send your answers again, with one click.",
    ];
    return card(html`<span class="tag caution">Waiting</span>`, text, "Prepare your answers");
  }
  if (mustResend) return sendAgainCard(member, period, sent);
  if (sent?.leftOut) {
    return card(
      html`<span class="tag danger">Left out</span>`,
      view.own?.left_out,
      "Enter your answers",
      "primary",
    );
  }
  if (isWithdrawal(sent)) {
    const text = `Your answers are withdrawn. You can send new ones until ${when(deadline)}.`;
    return card(html`<span class="tag caution">Withdrawn</span>`, text, "Enter your answers");
  }
  if (sent) {
    const text = `Your sealed answers have arrived. You can correct them until ${when(deadline)}.`;
    return card(html`<span class="tag good">Sent</span>`, text, "See or correct your answers");
  }
  const asked = askedOf(programme);
  const required = asked.filter((each) => each.required).length;
  const text = [
    `${programme.name} has ${counted(asked.length, nounOf(programme))} for you, due by ${when(deadline)}. Answer those that you can`,
    required ? `; ${required} ${required > 1 ? "are" : "is"} required.` : ".",
  ];
  return card(html`<span class="tag caution">Not sent yet</span>`, text, "Enter your answers", "primary");
}

/** @param {Member} member @param {PeriodView[]} periods */
export async function showOpenPeriods(member, periods) {
  for (const { name } of periods.filter(({ state }) => state === "open")) {
    const period = await member.openPeriod(name);
    if (!period) continue;
    const { markup, sendAgain } = await openCard(member, period);
    byId("none-open").hidden = true;
    byId("latest-report").before(
      Object.assign(document.createElement("div"), { className: "card", id: `open-${name}` }),
    );
    show(`open-${name}`, markup);
    if (sendAgain)
      onAction(`again-${name}`, `again-notice-${name}`, () => sendAgain().then(() => redirect("/")));
  }
}
