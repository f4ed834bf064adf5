/** Where the member stands on each KPI. Every comparison and gap is exact. */

import { compare, exact, minus, sign, times, toNumber } from "./exact.js";
import { predecessorIn } from "./lineage.js";
import { notationFor, tellingApart } from "./notation.js";

/** @import { Exact } from "./exact.js" */
/** @import { Notation } from "./notation.js" */
/** @import { Entry, Figure, Figures, Kpi, Report } from "./types.js" */

/**
 * @typedef {object} Point One KPI in one period.
 * @property {Entry} entry
 * @property {Kpi} kpi
 * @property {Figures} released
 * @property {Partial<Record<Figure, Exact>>} figures
 * @property {Exact} [variance]
 * @property {Exact} [own]
 * @property {"median" | "mean"} basis What the member is compared with.
 * @property {Exact} [centre] The figure that `basis` names.
 * @property {Exact} [gap] Own answer minus centre.
 * @property {Exact} [gapToBest] Own answer minus best in class.
 *
 * @typedef {object} History
 * @property {string} id An anchor in the page.
 * @property {Notation} notation
 * @property {number} [band] From -2 to 2: below or above the centre, and 2 beyond the quartile or, where
 *   there are none, beyond one standard deviation.
 * @property {number} merit `band` turned so that positive is better; 0 without a band or a direction.
 * @property {Point[]} trend Oldest first, ending with this period.
 * @property {boolean} unitChanged Whether periods in another unit were left out of the trend.
 * @property {Point} [previous] In the entry before this one.
 *
 * @typedef {Point & History} Comparison
 */

/** @param {Entry} entry @param {Point["basis"]} basis */
function pointsOf(entry, basis) {
  // A KPI may be named "__proto__", so names are looked up in maps.
  const answers = new Map(Object.entries(entry.answers));
  const allFigures = new Map(Object.entries(entry.release.figures));
  /** @type {Map<string, Point>} */
  const points = new Map();
  for (const kpi of entry.programme.kpis) {
    const released = allFigures.get(kpi.name);
    if (!released) throw new RangeError(`The release for ${entry.release.period} is of another programme.`);
    /** @type {Point["figures"]} */
    const figures = Object.fromEntries(
      Object.entries(released.exact).map(([key, text]) => [key, exact(text)]),
    );
    const variance = figures.stddev;
    if (variance) figures.stddev = exact(Math.sqrt(toNumber(variance)));
    const answer = answers.get(kpi.name);
    const own = answer === undefined ? undefined : exact(answer);
    const centre = figures[basis];
    const gap = own && centre && minus(own, centre);
    const gapToBest = own && figures.best_in_class && minus(own, figures.best_in_class);
    points.set(kpi.name, { entry, kpi, released, figures, variance, own, basis, centre, gap, gapToBest });
  }
  return points;
}

/** @param {Point} point */
function bandOf({ own, gap, variance, figures: { q1, q3 } }) {
  if (!own || !gap) return undefined;
  const far =
    q1 && q3
      ? compare(own, q1) < 0 || compare(own, q3) > 0
      : variance && compare(times(gap, gap), variance) > 0;
  return sign(gap) * (far ? 2 : 1);
}

/** The distance between the quartiles or, without them, the standard deviation. @param {Point} point */
function spreadOf({ figures: { q1, q3, stddev } }) {
  return q1 && q3 ? minus(q3, q1) : stddev;
}

/** 1 where a difference is for the better, -1 for the worse, otherwise 0. */
export function meritOf(/** @type {Kpi} */ kpi, /** @type {Exact} */ difference) {
  return kpi.better ? sign(difference) * (kpi.better === "higher" ? 1 : -1) : 0;
}

/** @param {Report} report @returns {Comparison[]} In the programme's order. */
export function compareAll(report) {
  const basis = report.entries[report.entries.length - 1].protocol.centre;
  const periods = report.entries.map((entry) => pointsOf(entry, basis));
  const finders = report.entries.map(({ programme }) => predecessorIn(programme.kpis));

  /** A KPI's points, oldest first, followed back through each change of name. @param {Kpi} latest */
  function lineageOf(latest) {
    /** @type {Point[]} */
    const line = [];
    for (let at = periods.length - 1; at >= 0; at--) {
      const then = finders[at](latest) ?? finders[at](line[0]?.kpi ?? latest);
      const point = then && periods[at].get(then.name);
      if (point) line.unshift(point);
    }
    return line;
  }

  return [...periods[periods.length - 1].values()].map((point, index) => {
    const { kpi, gap, own, centre } = point;
    const line = lineageOf(kpi);
    const trend = line.filter((earlier) => earlier.kpi.unit === kpi.unit);
    const band = bandOf(point);
    const spread = [spreadOf(point), point.figures.stddev, point.centre].find((value) => value?.n);
    const notation = notationFor(kpi.decimals, spread);
    return {
      ...point,
      id: `kpi-${index + 1}`,
      notation: own && centre ? tellingApart(notation, own, centre) : notation,
      band,
      merit: band && gap ? Math.abs(band) * meritOf(kpi, gap) : 0,
      trend,
      unitChanged: trend.length < line.length,
      previous: trend.find(({ entry }) => entry === report.entries.at(-2)),
    };
  });
}

/**
 * Strengths (`side` 1) or weaknesses (-1), the clearest first: by band, then by the gap measured in spreads.
 * @param {Comparison[]} comparisons @param {number} side
 */
export function ranked(comparisons, side) {
  /** @param {Comparison} comparison */
  const distance = (comparison) => {
    const spread = spreadOf(comparison); // Where it is zero, any gap is infinitely clear.
    return comparison.gap && spread ? Math.abs(toNumber(comparison.gap)) / toNumber(spread) : 0;
  };
  return comparisons
    .filter(({ merit }) => merit * side > 0)
    .map((comparison) => ({ comparison, band: comparison.merit * side, distance: distance(comparison) }))
    .sort((a, b) => b.band - a.band || b.distance - a.distance || 0)
    .map(({ comparison }) => comparison);
}

/** Whether two periods' figures are of different groups. @param {Entry} a @param {Entry} b */
export function groupChanged(a, b) {
  /** @param {Entry} entry */
  const groups = (entry) => JSON.stringify(entry.release.groups.map(({ id, label }) => [id, label]).sort());
  return groups(a) !== groups(b);
}
