/** The SVG charts. Horizontal places are percentages, so a chart fills any width and its text keeps its size. */

import { axis, extent } from "./axis.js";
import { compare, exact, minus, plus, times } from "./exact.js";
import { html } from "./markup.js";
import { written } from "./notation.js";
import { amount, basisName, breaks } from "./wording.js";

/** @import { Comparison, Point } from "./comparison.js" */
/** @import { Exact } from "./exact.js" */
/** @import { Content } from "./markup.js" */

const TREND_PERIODS = 12;
/** An own answer further out than this many widths of the group's figures is drawn off the scale. */
const REACH = exact(2);

const MARKS = {
  own: html`<circle class="own" r="6.5"/>`,
  mean: html`<circle class="mean" r="3.5"/>`,
  best: html`<path class="best" d="M0-6 6 0 0 6-6 0Z"/>`,
  below: html`<path class="own" d="M0 0 13-8V8Z"/>`,
  above: html`<path class="own" d="M0 0-13-8V8Z"/>`,
};

/** @type {(place: number) => string} */
const percent = (place) => `${(100 * place).toFixed(2)}%`;

/** @type {(mark: keyof typeof MARKS, place: number, y: number) => Content} */
const marked = (mark, place, y) => html`<svg x="${percent(place)}" y="${y}">${MARKS[mark]}</svg>`;

/** @type {(kind: string, from: number, y1: number, to: number, y2: number) => Content} */
const line = (kind, from, y1, to, y2) =>
  html`<line class="${kind}" x1="${percent(from)}" y1="${y1}" x2="${percent(to)}" y2="${y2}"/>`;

/**
 * Text centred on its place, unless it would then stick out of a chart as narrow as a phone.
 * @param {"tick" | "you"} kind @param {number} place @param {number} y @param {string} text
 */
function label(kind, place, y, text) {
  const half = (text.length - (kind === "tick" ? 7 : 3)) / 70;
  const anchor = place < half ? "start" : place > 1 - half ? "end" : "middle";
  const x = kind === "you" && half > 0.25 && anchor !== "middle" ? Number(anchor === "end") : place;
  return html`<text class="${kind}" x="${percent(x)}" y="${y}" text-anchor="${anchor}">${text}</text>`;
}

/** The quartiles around a median, or one standard deviation either side of a mean. @param {Point} point */
function boxOf({ basis, figures: { q1, q3, mean, stddev } }) {
  if (basis === "median") return q1 && q3 ? [q1, q3] : [];
  return mean && stddev ? [minus(mean, stddev), plus(mean, stddev)] : [];
}

/** The own answer against the group's figures. @param {Comparison} comparison @returns {Content} */
export function positionChart(comparison) {
  const { own, centre, basis, figures } = comparison;
  if (!centre) return null;
  const { p10, p90, mean, best_in_class: best } = figures;
  const [low, high] = boxOf(comparison);
  const [lowest, highest] = extent([centre, low, high, p10, p90, mean, best]);
  const reach = times(minus(highest, lowest), REACH);
  const below = own && reach.n > 0n && compare(own, minus(lowest, reach)) < 0;
  const above = own && reach.n > 0n && compare(own, plus(highest, reach)) > 0;
  const off = below || above;
  // Without a spread to measure it by, any gap would fill the chart, so the scale starts at zero.
  const scale = axis(
    extent([lowest, highest, off ? undefined : own, reach.n ? undefined : exact(0)]),
    comparison,
  );
  const { place } = scale;
  const at = off ? Number(above) : own && place(own);
  const summary = `${own ? `You: ${amount(own, comparison)}. ` : ""}The ${basis} is ${amount(centre, comparison)}.`;
  return html`<svg class="chart position" width="100%" height="96" role="img" aria-label="${summary}">
    ${line("rule", 0, 74, 1, 74)}
    ${scale.ticks.map((tick) => [line("rule", tick.place, 74, tick.place, 79), label("tick", tick.place, 92, tick.label)])}
    ${
      p10 &&
      p90 && [
        line("whisker", place(p10), 42, place(p90), 42),
        [p10, p90].map((end) => line("whisker", place(end), 36, place(end), 48)),
      ]
    }
    ${low && html`<rect class="box" x="${percent(place(low))}" y="29" width="${percent(place(high) - place(low))}" height="26"/>`}
    ${line("centre", place(centre), 26, place(centre), 58)}
    ${mean && basis !== "mean" && marked("mean", place(mean), 65)} ${best && marked("best", place(best), 65)}
    ${
      own &&
      at !== undefined && [
        off
          ? marked(above ? "above" : "below", at, 42)
          : [line("stem", at, 19, at, 42), marked("own", at, 42)],
        label("you", at, 14, `You ${written(own, comparison.notation)}${off ? " (off the scale)" : ""}`),
      ]
    }
  </svg>`;
}

/** The own answer and the group's figures, period by period. @param {Comparison} comparison @returns {Content} */
export function trendChart(comparison) {
  const points = comparison.trend.slice(-TREND_PERIODS);
  if (points.filter(({ own, centre }) => own || centre).length < 2) return null;
  const scale = axis(
    extent(points.flatMap((point) => [point.own, point.centre, ...boxOf(point)])),
    comparison,
  );
  const gutter = Math.min(0.02 + Math.max(...scale.ticks.map((tick) => tick.label.length)) / 45, 0.4);
  const width = (1 - gutter) / points.length;
  /** @type {(index: number) => number} */
  const x = (index) => gutter + width * (index + 0.5);
  /** @type {(place: number) => number} */
  const height = (place) => Math.round(900 - 820 * place) / 10;
  /** @type {(value: Exact) => number} */
  const y = (value) => height(scale.place(value));
  const half = Math.min(width / 4, 0.035);

  const columns = points.map((point, index) => {
    const [low, high] = boxOf(point);
    const [left, right] = [x(index) - half, x(index) + half];
    const edge = x(index) - width / 2;
    return [
      breaks(point, points[index - 1]).length > 0 && line("break", edge, 2, edge, 92),
      low &&
        html`<rect class="box" x="${percent(left)}" y="${y(high)}" width="${percent(2 * half)}" height="${(y(low) - y(high)).toFixed(1)}"/>`,
      point.centre && line("centre", left, y(point.centre), right, y(point.centre)),
      (points.length <= 3 || index === 0 || index === points.length - 1) &&
        label("tick", x(index), 105, point.entry.release.period),
    ];
  });
  const joins = points.map(({ own }, index) => {
    const before = points[index - 1]?.own;
    return own && before && line("stem", x(index - 1), y(before), x(index), y(own));
  });
  const spoken = points.map(({ entry, own, centre, basis }) => {
    const [yours, theirs] = [own, centre].map((value) => value && amount(value, comparison));
    return `${entry.release.period}: you ${yours ?? "no answer"}, ${basis} ${theirs ?? "withheld"}.`;
  });
  const changes = points.flatMap((point, index) =>
    breaks(point, points[index - 1]).map((change) => `${change} in ${point.entry.release.period}`),
  );
  return html`<figure class="trend">
    <svg class="chart" width="100%" height="109" role="img" aria-label="Trend. ${spoken.join(" ")}">
      ${scale.ticks.map((tick) => [
        line("grid", 0, height(tick.place), 1, height(tick.place)),
        html`<text class="tick" y="${height(tick.place)}" dy="-3">${tick.label}</text>`,
      ])}
      ${columns} ${joins} ${points.map(({ own }, index) => own && marked("own", x(index), y(own)))}
    </svg>
    ${changes.length > 0 && html`<figcaption>Dashed line: ${changes.join("; ")}.</figcaption>`}
  </figure>`;
}

/** The marks that these comparisons' charts use. @param {Comparison[]} comparisons @returns {Content} */
export function legend(comparisons) {
  const byMean = comparisons[0].basis === "mean";
  /** @type {(test: (comparison: Comparison) => unknown, mark: Content, meaning: string) => Content} */
  const key = (test, mark, meaning) =>
    comparisons.some(test) &&
    html`<li><svg class="chart" width="22" height="16" aria-hidden="true">${mark}</svg>${meaning}</li>`;
  return (
    comparisons.some(({ centre }) => centre) &&
    html`<ul class="legend" aria-label="Key to the charts">
      ${key(({ own }) => own, marked("own", 0.5, 8), "You")}
      ${key(({ centre }) => centre, line("centre", 0.5, 0, 0.5, 16), basisName(comparisons[0]))}
      ${key((point) => boxOf(point).length, html`<rect class="box" y="1" width="22" height="14"/>`, byMean ? "One standard deviation either side" : "Middle half of the group")}
      ${key(({ figures }) => figures.p10, line("whisker", 0, 8, 1, 8), "10th to 90th percentile")}
      ${key(({ figures }) => !byMean && figures.mean, marked("mean", 0.5, 8), "Mean")}
      ${key(({ figures }) => figures.best_in_class, marked("best", 0.5, 8), "Best in class")}
    </ul>`
  );
}
