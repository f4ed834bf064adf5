/** The report as HTML. It has no script and no style attribute, so a strict content security policy suits it. */

import { glanceChart, legend, positionChart, trendChart } from "./charts.js";
import { compareAll, inLine, marginOf, meritOf, nameOf, notationOf, ranked } from "./comparison.js";
import { minus } from "./exact.js";
import { html, styleElement } from "./markup.js";
import { signed, written } from "./notation.js";
import {
  amount,
  basisName,
  centreInWords,
  direction,
  effect,
  gapInWords,
  glossary,
  groupHeading,
  groupInWords,
  marginInWords,
  movementInWords,
  protectionInWords,
  reported,
  rosterName,
  source,
  standing,
  tone,
  verdict,
  withheldInWords,
} from "./wording.js";

/** @import { Comparison, Point } from "./comparison.js" */
/** @import { Exact } from "./exact.js" */
/** @import { Content } from "./markup.js" */
/** @import { Figure, Report } from "./types.js" */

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
    const { id, kpi, own, centre, basis, notation } = comparison;
    return (
      own &&
      centre &&
      html`<li>
      <a href="#${id}">${kpi.name}</a> ${badge(comparison)}
      <p><b>${amount(own, comparison)}</b> against a ${basis} of ${centreInWords(comparison, notation)}</p>
    </li>`
    );
  });
  return html`<div class="highlights ${tone(side)}">
    <h3>${side > 0 ? "Strengths" : "Weaknesses"}</h3>
    ${found.length ? html`<ol>${items}</ol>` : html`<p class="aside">No KPI is clearly ${tone(side)} than the ${comparisons[0].basis}.</p>`}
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

/** A figure with its margin. @param {Point} point @param {Figure} name @param {Comparison} comparison @returns {Content} */
function figure(point, name, { notation }) {
  const [value, margin] = [point.figures[name], marginInWords(point, name, notation)];
  return (
    value &&
    html`${breakable(written(value, notationOf(point, name, notation)))}${margin && html` <small>${breakable(margin)}</small>`}`
  );
}

/** @param {Comparison[]} comparisons @param {boolean} isOwn */
function overview(comparisons, isOwn) {
  const [{ basis, cuts, entry }] = comparisons;
  const answered = comparisons.some(({ own }) => own);
  /** @type {[string, (comparison: Comparison) => Content][]} */
  const columns = [[basisName(comparisons[0]), (row) => figure(row, basis, row)]];
  if (answered) {
    columns.unshift(["You", ({ own, notation }) => own && breakable(written(own, notation))]);
    columns.push([
      "Gap",
      (row) => row.gap && breakable(signed(row.gap, notationOf(row, basis, row.notation))),
    ]);
  }
  const widest = cuts.length - 1;
  if (cuts.length) {
    columns.push([nameOf(cuts[widest].entry.release), (row) => figure(row.cuts[widest], basis, row)]);
  } else if (comparisons.some(({ figures }) => figures.best_in_class)) {
    columns.push(["Best in class", (row) => figure(row, "best_in_class", row)]);
  }
  const rows = comparisons.map((comparison) => {
    const { id, kpi, released, centre } = comparison;
    return html`<tr>
      <th scope="row"><a href="#${id}">${kpi.name}</a> <span class="unit">${kpi.unit}</span></th>
      ${columns.map(([name, content]) => html`<td class="number" data-column="${name}">${content(comparison) ?? "–"}</td>`)}
      ${cuts.length > 0 && html`<td class="bars">${glanceChart(comparison)}</td>`}
      <td class="standing">${answered || !centre ? badge(comparison) : `${released.answers} answers`}</td>
    </tr>`;
  });
  const rosters = [entry, ...cuts.map((cut) => cut.entry)].map((each) => rosterName(each, isOwn));
  return html`<section class="glance">
    <h2>At a glance</h2>
    ${cuts.length > 0 && html`<p class="aside">Each bar is the middle half, with its ${basis}${answered && "; the dot is you"}. From the top: ${rosters.join(" · ")}.</p>`}
    <table>
      <thead><tr>
        <th scope="col">KPI</th>
        ${columns.map(([name]) => html`<th scope="col" class="number">${name}</th>`)}
        ${cuts.length > 0 && html`<th scope="col" class="bars">On one scale</th>`}
        <th scope="col" class="standing">${answered ? "Standing" : "Based on"}</th>
      </tr></thead>
      <tbody>${rows}</tbody>
    </table>
  </section>`;
}

/** The gaps and the previous period. @param {Comparison} comparison */
function differences(comparison) {
  const { kpi, notation, own, centre, gap, gapToBest, basis, previous } = comparison;
  /** @type {(term: string, difference: Exact, from?: Figure) => Content} */
  const difference = (term, value, from = "") => {
    const isInLine = inLine(value, comparison, marginOf(comparison, from));
    const text = gapInWords(value, kpi, notationOf(comparison, from, notation));
    return fact(
      term,
      html`${breakable(text)} <span class="${tone(isInLine ? 0 : meritOf(kpi, value))}">${effect(value, kpi, isInLine)}</span>`,
    );
  };
  const [name, then] = [basisName(comparison), previous?.entry.release.period];
  const moved = movementInWords(comparison, previous, notation);
  return [
    own && fact("Your answer", html`<b>${breakable(amount(own, comparison))}</b>`),
    !own && centre && fact(name, html`<b>${breakable(centreInWords(comparison, notation) ?? "")}</b>`),
    gap && difference(`Gap to ${basis}`, gap, basis),
    gapToBest && difference("Gap to best in class", gapToBest, "best_in_class"),
    previous?.own && fact(`You in ${then}`, amount(previous.own, comparison)),
    previous?.own && own && difference("Your change", minus(own, previous.own)),
    previous &&
      fact(`${name} in ${then}`, [
        centreInWords(previous, notation) ?? "withheld",
        moved && html` <span class="plain">${moved} since</span>`,
      ]),
  ].filter(Boolean);
}

/** @param {Comparison} comparison @param {boolean} isOwn */
function detail(comparison, isOwn) {
  const { id, entry, kpi, figures, released, centre, cuts, unitChanged } = comparison;
  const about = [
    kpi.unit && `In ${kpi.unit}`,
    direction(kpi),
    released.answers !== null && `${released.answers} answers`,
  ];
  const values = entry.protocol.figures.map(
    ({ name, title }) => figures[name] && fact(title, figure(comparison, name, comparison)),
  );
  const facts = differences(comparison);
  const charts = [positionChart(comparison, isOwn), trendChart(comparison)].filter(Boolean);
  const blanks = [
    ...withheldInWords(comparison),
    ...cuts.flatMap((cut) =>
      cut.centre ? [] : `${nameOf(cut.entry.release)}. ${withheldInWords(cut).join(" ")}`,
    ),
  ];
  return html`<section class="kpi" id="${id}">
    <header>
      <h3>${kpi.name}</h3> ${badge(comparison)}
      <p class="aside">${about.filter(Boolean).join(" · ")}</p>
      ${kpi.definition && html`<p class="aside definition">${kpi.definition}</p>`}
    </header>
    ${facts.length > 0 && html`<dl class="facts">${facts}</dl>`}
    ${charts.length > 0 && html`<div class="panels">${charts}</div>`}
    ${centre && html`<dl class="figures">${values}</dl>`}
    ${blanks.map((sentence) => html`<p class="withheld">${sentence}</p>`)}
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
      <h2>${groupHeading(report)}</h2>
      <p class="prose">${groupInWords(report).join(" ")}</p>
      ${entry.release.protected && html`<p class="prose">${protectionInWords(entry.protocol.ranked)}</p>`}
    </section>
    ${overview(comparisons, report.own_group)}
    <section class="details">
      <h2>KPI by KPI</h2>
      ${legend(comparisons)} ${comparisons.map((comparison) => detail(comparison, report.own_group))}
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
