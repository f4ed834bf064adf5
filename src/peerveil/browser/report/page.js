/** The report as HTML. It has no script and no style attribute, so a strict content security policy suits it. */

import { legend, positionChart, trendChart } from "./charts.js";
import { compareAll, meritOf, ranked } from "./comparison.js";
import { minus } from "./exact.js";
import { html, styleElement } from "./markup.js";
import { signed, written } from "./notation.js";
import {
  amount,
  basisName,
  direction,
  effect,
  glossary,
  groupInWords,
  reported,
  source,
  standing,
  tone,
  verdict,
  withheldInWords,
} from "./wording.js";

/** @import { Comparison } from "./comparison.js" */
/** @import { Exact } from "./exact.js" */
/** @import { Content } from "./markup.js" */
/** @import { Report } from "./types.js" */

const HIGHLIGHTS = 5;

/** @type {(comparison: Comparison) => Content} */
const badge = (comparison) =>
  standing(comparison) &&
  html`<span class="badge ${tone(comparison.merit)}${Math.abs(comparison.merit) === 2 && " far"}">${standing(comparison)}</span>`;

/** A very long number may break, but only after a comma. @type {(text: string) => Content} */
const breakable = (text) =>
  text.length > 12 ? text.split(/(?<=,)/).map((part) => html`${part}<wbr>`) : text;

/** @type {(term: string, value: Content) => Content} */
const fact = (term, value) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`;

/** @param {Comparison[]} comparisons @param {number} side 1 for strengths, -1 for weaknesses. */
function highlights(comparisons, side) {
  const found = ranked(comparisons, side);
  const items = found.slice(0, HIGHLIGHTS).map((comparison) => {
    const { id, kpi, own, centre, basis } = comparison;
    return (
      own &&
      centre &&
      html`<li>
      <a href="#${id}">${kpi.name}</a> ${badge(comparison)}
      <p><b>${amount(own, comparison)}</b> against a ${basis} of ${amount(centre, comparison)}</p>
    </li>`
    );
  });
  return html`<div class="highlights ${tone(side)}">
    <h3>${side > 0 ? "Strengths" : "Weaknesses"}</h3>
    ${found.length ? html`<ol>${items}</ol>` : html`<p class="aside">No KPI is ${tone(side)} than the ${comparisons[0].basis}.</p>`}
    ${found.length > HIGHLIGHTS && html`<p class="aside">And ${found.length - HIGHLIGHTS} more in the table below.</p>`}
  </div>`;
}

/** @param {Comparison[]} comparisons */
function summary(comparisons) {
  const { lead, rest } = verdict(comparisons);
  return html`<section>
    <h2>Strengths and weaknesses</h2>
    <p class="lead">${lead}</p>
    ${rest && html`<p class="aside">${rest}</p>`}
    ${comparisons.some(({ merit }) => merit) && html`<div class="sides">${highlights(comparisons, 1)}${highlights(comparisons, -1)}</div>`}
  </section>`;
}

/** @param {Comparison[]} comparisons */
function overview(comparisons) {
  const answered = comparisons.some(({ own }) => own);
  /** @type {[string, (comparison: Comparison) => Exact | undefined, typeof written][]} */
  const columns = [[basisName(comparisons[0]), ({ centre }) => centre, written]];
  if (answered) {
    columns.unshift(["You", ({ own }) => own, written]);
    columns.push(["Gap", ({ gap }) => gap, signed]);
  }
  if (comparisons.some(({ figures }) => figures.best_in_class)) {
    columns.push(["Best in class", ({ figures }) => figures.best_in_class, written]);
  }
  const rows = comparisons.map((comparison) => {
    const { id, kpi, notation, released, centre } = comparison;
    const cells = columns.map(([name, pick, write]) => {
      const value = pick(comparison);
      return html`<td class="number" data-column="${name}">${value ? breakable(write(value, notation)) : "–"}</td>`;
    });
    return html`<tr>
      <th scope="row"><a href="#${id}">${kpi.name}</a> <span class="unit">${kpi.unit}</span></th>
      ${cells}
      <td class="standing">${answered || !centre ? badge(comparison) : `${released.answers} answers`}</td>
    </tr>`;
  });
  return html`<section>
    <h2>At a glance</h2>
    <table>
      <thead><tr>
        <th scope="col">KPI</th>
        ${columns.map(([name]) => html`<th scope="col" class="number">${name}</th>`)}
        <th scope="col" class="standing">${answered ? "Standing" : "Based on"}</th>
      </tr></thead>
      <tbody>${rows}</tbody>
    </table>
  </section>`;
}

/** The gaps and the previous period. @param {Comparison} comparison */
function differences(comparison) {
  const { kpi, notation, own, centre, gap, gapToBest, basis, previous } = comparison;
  /** @type {(term: string, difference: Exact) => Content} */
  const difference = (term, value) =>
    fact(
      term,
      html`${breakable(signed(value, notation))}${kpi.unit === "%" && " points"} <span class="${tone(meritOf(kpi, value))}">${effect(value, kpi)}</span>`,
    );
  const then = previous?.entry.release.period;
  return [
    own && fact("Your answer", html`<b>${breakable(amount(own, comparison))}</b>`),
    !own && centre && fact(basisName(comparison), html`<b>${breakable(amount(centre, comparison))}</b>`),
    gap && difference(`Gap to ${basis}`, gap),
    gapToBest && difference("Gap to best in class", gapToBest),
    previous?.own && fact(`You in ${then}`, amount(previous.own, comparison)),
    previous?.own && own && difference("Your change", minus(own, previous.own)),
    previous &&
      fact(
        `${basisName(comparison)} in ${then}`,
        previous.centre ? amount(previous.centre, comparison) : "withheld",
      ),
  ].filter(Boolean);
}

/** @param {Comparison} comparison */
function detail(comparison) {
  const { id, entry, kpi, figures, released, notation, centre, unitChanged } = comparison;
  const about = [
    kpi.unit && `In ${kpi.unit}`,
    direction(kpi),
    released.answers !== null && `${released.answers} answers`,
  ];
  const values = entry.protocol.figures.map(
    ({ name, title }) => figures[name] && fact(title, breakable(written(figures[name], notation))),
  );
  const facts = differences(comparison);
  const charts = [positionChart(comparison), trendChart(comparison)].filter(Boolean);
  return html`<section class="kpi" id="${id}">
    <header>
      <h3>${kpi.name}</h3> ${badge(comparison)}
      <p class="aside">${about.filter(Boolean).join(" · ")}</p>
      ${kpi.definition && html`<p class="aside definition">${kpi.definition}</p>`}
    </header>
    ${facts.length > 0 && html`<dl class="facts">${facts}</dl>`}
    ${charts.length > 0 && html`<div class="panels">${charts}</div>`}
    ${centre && html`<dl class="figures">${values}</dl>`}
    ${withheldInWords(comparison).map((sentence) => html`<p class="withheld">${sentence}</p>`)}
    ${unitChanged && html`<p class="withheld">Earlier periods in another unit are left out.</p>`}
  </section>`;
}

/** One `<article class="report">`, for a page that has report.css. @param {Report} report */
export function renderBody(report) {
  const entry = reported(report);
  const comparisons = compareAll(report);
  return html`<article class="report">
    <header class="masthead">
      <p class="kicker">Benchmark report · ${entry.release.period}</p>
      <h1>${report.company}</h1>
      <p>${entry.programme.name} · ${report.group}</p>
    </header>
    ${summary(comparisons)}
    <section>
      <h2>The peer group</h2>
      <p class="prose">${groupInWords(report).join(" ")}</p>
    </section>
    ${overview(comparisons)}
    <section>
      <h2>KPI by KPI</h2>
      ${legend(comparisons)} ${comparisons.map(detail)}
    </section>
    <section class="notes">
      <h2>How to read this report</h2>
      <dl>${glossary(entry).map(([term, meaning]) => fact(term, meaning))}</dl>
      <p class="aside">${source(entry)}</p>
    </section>
  </article>`;
}

/** A whole page to save. @param {Report} report @param {string} stylesheet The text of report.css. */
export function renderDocument(report, stylesheet) {
  const { programme, release } = reported(report);
  return String(html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta name="viewport" content="width=device-width, initial-scale=1">
        <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
        <title>${report.company} · ${programme.name} · ${release.period}</title>
        ${styleElement(stylesheet)}
      </head>
      <body class="report-page"><main>${renderBody(report)}</main></body>
    </html>`);
}
