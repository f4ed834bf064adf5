/** Unsent entries that are not in the form. Each set stays on show until the member uses or discards it. */

import { gistOf } from "../protocol/history.js";
import { html } from "../report/markup.js";
import { entriesTable, meanwhile } from "./differences.js";
import { byId, onAction, show, when } from "./ui.js";
import { discardUnsent, loadUnsent } from "./unsent.js";

/** @import { Member } from "../protocol/member.js" */
/** @import { Content } from "../report/markup.js" */
/** @import { Form } from "./form.js" */
/** @import { Kept } from "./unsent.js" */

/** @param {Kept} kept @param {Form | undefined} form @returns {Content} */
function explained({ period, base, written }, form) {
  if (!form) {
    const rows = written.map(([name, { text }]) => [name, text]).filter(([, text]) => text);
    return html`<p>${period} closed before they were sent, so they do not count.</p>${entriesTable(["You typed"], rows)}`;
  }
  const { sent } = form.period;
  const why =
    base === null || base === gistOf(sent) ? "They were typed in another tab, or earlier." : meanwhile(sent);
  const rows = form.differences(new Map(written), form.written);
  return html`<p>${why} Choose which to keep.</p>
    ${entriesTable(["You typed", form.isEdited || !sent ? "In the form below" : "Sent, and in the form below"], rows)}`;
}

/** The newest goes into the form, unless that would hide what was sent since. @param {Member} member @param {Form} [form] */
export async function showKeptEntries(member, form) {
  const periods = await member.periods();
  /** @type {(kept: Kept, view?: { name: string, programme: string }) => boolean} */
  const isFor = ({ period, programme }, view) => period === view?.name && programme === view.programme;
  const open = periods.filter(({ state }) => state === "open");
  /** @type {Set<Kept>} */
  const aside = new Set();
  for (const kept of await loadUnsent(member.credentials, periods)) {
    if (!form || !isFor(kept, form.period.view)) {
      if (!open.some((view) => isFor(kept, view))) aside.add(kept);
    } else if (!form.isEdited && kept.base === gistOf(form.period.sent)) await form.restore(kept);
    else if (form.differences(new Map(kept.written), form.asSent).length) aside.add(kept);
    else await discardUnsent(member.credentials, kept); // it has been sent
  }

  function draw() {
    const all = [...aside].map((kept) => ({ kept, its: isFor(kept, form?.period.view) ? form : undefined }));
    show(
      "kept",
      all.map(
        ({ kept, its }, at) => html`<div class="notice caution">
          <p><b>Unsent entries for ${kept.period}${kept.saved && `, typed on ${when(kept.saved)}`}</b></p>
          ${explained(kept, its)}
          <p class="actions">${its && html`<button id="use-${at}">Put them in the form</button>`}
            <button id="discard-${at}">Discard them</button></p>
        </div>`,
      ),
    );
    for (const [at, { kept, its }] of all.entries()) {
      /** @type {(id: string, work: () => Promise<unknown>) => void} */
      const settle = (id, work) =>
        onAction(id, "failure", async () => {
          await work();
          aside.delete(kept);
          draw();
          byId("kept").parentElement?.querySelector("h1")?.focus();
        });
      settle(`discard-${at}`, () => discardUnsent(member.credentials, kept));
      if (!its) continue;
      settle(`use-${at}`, async () => {
        const displaced = await its.restore(kept);
        if (displaced) aside.add(displaced);
        its.unsent.save(); // the member has now seen what was sent
      });
    }
  }
  draw();
  if (form) form.onEdit.push(() => aside.size && draw());
}
