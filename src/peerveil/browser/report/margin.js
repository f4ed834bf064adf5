/**
 * How far a protected figure typically lies from the textbook one, from the released figures alone.
 * docs/release-policy.md gives the method, and tests/reports/test_margins.py holds the factors to it.
 */

/** @import { Figure } from "./types.js" */
/**
 * @typedef {object} Precision
 * @property {number} margin To one digit. Two times in three, the textbook figure is this near.
 * @property {number} places The decimals that are more than noise; -3 stands for thousands.
 */

const QUANTILES = ["p10", "q1", "median", "q3", "p90"];

/**
 * The noise follows secret distances between answers. Distances between released figures stand in for those.
 * @param {number} n @param {Record<Figure, number>} figures
 * @returns {Record<Figure, number>} Not a number where a figure that it needs is withheld.
 */
function estimates(n, figures) {
  const { mean, stddev, p10, q1, median, q3, p90, best_in_class, highest_five, lowest_five } = figures;
  // Under `members` there is no median, and the noise follows the standard deviation.
  if (median === undefined) return { mean: (1.6 * stddev) / n, stddev: (6 * stddev) / n };
  const [up, down] = [Math.abs(highest_five - median), Math.abs(median - lowest_five)];
  const width =
    highest_five === undefined ? 1.5 * (q3 - q1 + 3 * Math.abs(mean - median)) : 1.1 * (up + down);
  // A quantile's noise spans so many gaps between answers.
  const [tail, inner] = [10, 4].map((part) => Math.min(Math.max(Math.floor(n / part), 5), 25) / n);
  // A mean that comes from a total is not limited, and can lie beyond best in class.
  const middle = "total" in figures ? (q1 + q3) / 2 : mean;
  return {
    p10: 1.2 * tail * (q1 - p10),
    q1: 0.55 * inner * (median - q1),
    median: 0.22 * inner * (q3 - q1),
    q3: 0.65 * inner * (q3 - median),
    p90: 1.4 * tail * (p90 - q3),
    mean: width / n,
    stddev: (1.3 * (up ** 2 + down ** 2)) / (n * Math.max(stddev, Math.hypot(up, down) / Math.sqrt(n))),
    best_in_class: (1.2 * (best_in_class > middle ? up : down)) / Math.floor(n / 4),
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
 * A figure is left out if its margin is zero, as among many equal answers, or cannot be worked out.
 * @param {number} answers @param {Record<Figure, number>} figures With "stddev" as a standard deviation.
 * @returns {Partial<Record<Figure, Precision>>}
 */
export function precisionOf(answers, figures) {
  const margins = { ...estimates(answers, figures), ...estimatesOfSums(answers, figures) };
  /** @type {Record<Figure, Precision>} */
  const found = {};
  for (const name in figures) {
    if (!(margins[name] > 0)) continue;
    const text = margins[name].toExponential(0);
    found[name] = { margin: Number(text), places: 0 - Number(text.slice(2)) };
  }
  keepOrder(figures, found);
  return found;
}

/**
 * Gives a quantile more places where rounding would carry it past its neighbour.
 * @param {Record<Figure, number>} figures @param {Record<Figure, Precision>} found
 */
function keepOrder(figures, found) {
  const names = QUANTILES.filter((name) => name in figures);
  const places = (/** @type {Figure} */ name) => found[name]?.places ?? Infinity;
  /** @param {Figure} name */
  const shown = (name) => {
    const [value, scale] = [figures[name], 10 ** places(name)];
    // The nudge rounds a half away from zero, though a float may hold it a little short.
    return name in found ? Math.round(value * scale * (1 + 1e-15)) / scale : value;
  };
  for (let at = 1; at < names.length; at++) {
    const [low, high] = [names[at - 1], names[at]];
    if (places(low) === places(high) || shown(low) - shown(high) <= 1e-14 * Math.abs(figures[low])) continue;
    found[places(low) < places(high) ? low : high].places++;
    at = 0;
  }
}

/** For Python, which makes one call for a whole release. @param {[number, Record<Figure, number>][]} kpis */
export const precisionOfEach = (kpis) => kpis.map(([answers, figures]) => precisionOf(answers, figures));
