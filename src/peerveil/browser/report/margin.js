/**
 * How far a protected figure typically lies from the textbook one, from the released figures alone.
 * docs/release-policy.md gives the method, and tests/reports/test_margins.py holds the factors to it.
 */

/** @import { Figure, Kpi } from "./types.js" */
/**
 * @typedef {object} Precision
 * @property {number} margin To one digit. Two times in three, the textbook figure is this near. 0 if it is unknown.
 * @property {number} places The decimals that are more than noise; -3 stands for thousands.
 * @property {Figure} [heldTo] The figure whose value is stated for this one, which noise has carried past it.
 *
 * @typedef {Pick<Kpi, "decimals" | "better">} Scale
 */

const QUANTILES = ["p10", "q1", "median", "q3", "p90"];
/** These are stated in the KPI's steps. The others are released in sixteenths, and so have one more decimal. */
const IN_STEPS = [...QUANTILES, "total"];

/**
 * The noise follows secret distances between answers. Distances between released figures stand in for those.
 * @param {number} n @param {Record<Figure, number>} figures @param {Scale} kpi
 * @returns {Record<Figure, number>} Not a number where a figure that it needs is withheld.
 */
function estimates(n, figures, { decimals, better }) {
  const { mean, stddev, p10, q1, median, q3, p90, highest_five, lowest_five } = figures;
  // Under `members` there is no median, and the noise follows the standard deviation.
  if (median === undefined) return { mean: (1.6 * stddev) / n, stddev: (6 * stddev) / n };
  // Among equal answers the limit can hide an extreme altogether, which then lies a step away or more.
  const [up, down] = [highest_five - median, median - lowest_five].map((far) =>
    Math.max(far, 10 ** -decimals),
  );
  const width =
    highest_five === undefined ? 1.5 * (q3 - q1 + 3 * Math.abs(mean - median)) : 1.1 * (up + down);
  // A quantile's noise spans so many gaps between answers.
  const [tail, inner] = [10, 4].map((part) => Math.min(Math.max(Math.floor(n / part), 5), 25) / n);
  return {
    p10: 1.2 * tail * (q1 - p10),
    q1: 0.55 * inner * (median - q1),
    median: 0.22 * inner * (q3 - q1),
    q3: 0.65 * inner * (q3 - median),
    p90: 1.4 * tail * (p90 - q3),
    mean: width / n,
    stddev: (1.3 * (up ** 2 + down ** 2)) / (n * Math.max(stddev, Math.hypot(up, down) / Math.sqrt(n))),
    best_in_class: (1.2 * (better === "lower" ? down : up)) / Math.floor(n / 4),
    highest_five: (1.2 * up) / 5,
    lowest_five: (1.2 * down) / 5,
  };
}

/**
 * The noise on a sum follows its largest term, which is secret. A total has the highest and lowest five to go by.
 * A pooled ratio has only its distance from the mean, which grows as a few members outweigh the rest.
 * @param {number} n @param {Record<Figure, number>} figures @returns {Record<Figure, number>}
 */
function estimatesOfSums(n, { mean, stddev, q1, median, q3, highest_five, lowest_five, pooled, total }) {
  if (median === undefined) return { total: 1.6 * stddev };
  const reach =
    highest_five === undefined
      ? 0.8 * (q3 - q1) + 2.5 * Math.abs(mean - median)
      : 1.2 * Math.max(highest_five - median, median - lowest_five, 0);
  const ofTotal = 0.5 * Math.abs(median) + reach;
  return {
    pooled: (0.6 * Math.hypot(pooled, q3 - q1)) / n ** 0.75 + 0.5 * Math.abs(pooled - mean),
    ...(total !== undefined && { total: ofTotal, mean: ofTotal / n }),
  };
}

/**
 * The figures at the ends, each with those that it cannot fall short of. Those are less noisy, and come first.
 * That follows from n wherever both are released: the five from 20 answers, and the percentiles from 50.
 * @param {Record<Figure, number>} figures @param {Scale} kpi
 * @returns {{ outer: Figure, inner: Figure, side: number }[]} `side` is 1 at the high end, and -1 at the low one.
 */
function ends(figures, { better }) {
  // A mean that comes from a total is not limited, and can lie beyond them all.
  const mean = "total" in figures ? [] : ["mean"];
  return [
    { side: 1, five: "highest_five", quartile: "q3", tail: "p90", isBest: better === "higher" },
    { side: -1, five: "lowest_five", quartile: "q1", tail: "p10", isBest: better === "lower" },
  ].flatMap(({ side, five, quartile, tail, isBest }) => {
    const [best, body] = [isBest ? ["best_in_class"] : [], [quartile, ...mean]];
    return [
      ...best.flatMap((outer) => body.map((inner) => ({ outer, inner, side }))),
      ...[...body, tail, ...best].map((inner) => ({ outer: five, inner, side })),
    ].filter(({ outer, inner }) => outer in figures && inner in figures);
  });
}

/**
 * How each figure of a protected release is stated.
 * @param {number} answers @param {Record<Figure, number>} released With "stddev" as a standard deviation.
 * @param {Scale} kpi @returns {Record<Figure, Precision>}
 */
export function precisionOf(answers, released, kpi) {
  const [figures, pairs] = [{ ...released }, ends(released, kpi)];
  /** @type {Record<Figure, Figure>} */
  const heldTo = {};
  for (const { outer, inner, side } of pairs) {
    if (side * (figures[outer] - figures[inner]) >= 0) continue;
    [figures[outer], heldTo[outer]] = [figures[inner], heldTo[inner] ?? inner];
  }
  const margins = { ...estimates(answers, figures, kpi), ...estimatesOfSums(answers, figures) };
  /** @type {Record<Figure, Precision>} */
  const found = {};
  for (const name in figures) {
    const finest = kpi.decimals + (IN_STEPS.includes(name) ? 0 : 1);
    const text = Math.max(margins[name], 0.5 * 10 ** -finest).toExponential(0);
    found[name] =
      text === "NaN"
        ? { margin: 0, places: finest }
        : { margin: Number(text), places: Math.min(0 - Number(text.slice(2)), finest) };
    if (name in heldTo) found[name].heldTo = heldTo[name];
  }
  const quantiles = QUANTILES.filter((name) => name in figures);
  keepOrder(figures, found, [
    ...quantiles.slice(1).map((high, at) => [quantiles[at], high]),
    ...pairs.map(({ outer, inner, side }) => (side > 0 ? [inner, outer] : [outer, inner])),
  ]);
  return found;
}

/**
 * Gives a figure more places where rounding would carry it past another.
 * @param {Record<Figure, number>} figures @param {Record<Figure, Precision>} found
 * @param {Figure[][]} pairs Each has the lower figure first.
 */
function keepOrder(figures, found, pairs) {
  /** @param {Figure} name */
  const shown = (name) => {
    const [value, scale] = [figures[name], 10 ** found[name].places];
    // The nudge rounds a half away from zero, though a float may hold it a little short.
    return Math.round(value * scale * (1 + 1e-15)) / scale;
  };
  for (let at = 0; at < pairs.length; at++) {
    const [low, high] = pairs[at];
    const finer = found[high].places - found[low].places;
    if (!finer || shown(low) - shown(high) <= 1e-14 * Math.abs(figures[low])) continue;
    found[finer > 0 ? low : high].places++;
    at = -1;
  }
}

/** For Python, which makes one call for a whole release. @param {Parameters<typeof precisionOf>[]} kpis */
export const precisionOfEach = (kpis) => kpis.map((each) => precisionOf(...each));
