/** The report, drawn by the renderer that the command line also uses. */

import { html } from "../report/markup.js";
import { renderBody, renderDocument } from "../report/page.js";
import { rename } from "./navigation.js";
import { attempt, byId, download, inputById, onAction, show, showView } from "./ui.js";

/** @import { Report } from "../report/types.js" */

const CHOICES = ["until", "group"];

/** @type {(value: string | number, label: string) => import("../report/markup.js").Content} */
const option = (value, label) => html`<option value="${value}">${label}</option>`;

/** @param {import("./navigation.js").MemberVisit} visit */
export async function reportPage({ member, address }) {
  const { company, group } = await member.profile();
  const [periods, { groups }] = await Promise.all([member.periods(), member.provider.get("/v1/groups")]);
  const released = periods.filter(({ state }) => state === "released").reverse();
  const others = /** @type {(typeof group)[]} */ (groups).filter(({ id }) => id !== group.id);
  show("until", [option("", "Latest"), released.map(({ name }) => option(name, name))]);
  show("group", [option("", `${group.label} (yours)`), others.map(({ id, label }) => option(id, label))]);

  /** @type {Report | undefined} */
  let report;
  let turn = 0;
  async function load() {
    const wanted = Object.fromEntries(
      CHOICES.map((id) => [id, inputById(id).value]).filter(([, value]) => value),
    );
    rename(`/report?${new URLSearchParams(wanted)}`.replace(/\?$/, ""));
    const mine = ++turn;
    byId("report-actions").hidden = true;
    show("report", "");
    const loaded = await member.report(company, wanted).catch((error) => {
      if (mine === turn) throw error;
    });
    if (!loaded || mine !== turn) return;
    report = loaded;
    show("report", renderBody(report));
    byId("report-actions").hidden = false;
  }

  for (const id of CHOICES) {
    inputById(id).value = address.searchParams.get(id) ?? "";
    inputById(id).onchange = () => attempt("report-notice", load);
  }
  byId("print").onclick = () => print();
  const stylesheet = byId("report-style").textContent ?? "";
  onAction("download", "report-notice", () => {
    if (report)
      download(
        `report-${report.entries.at(-1)?.release.period}.html`,
        renderDocument(report, stylesheet),
        "text/html",
      );
  });
  await attempt("report-notice", load);
  showView("reading");
}
