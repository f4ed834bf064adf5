/** The report's sentences, as plain text, for the page and the workbook alike. */

import { groupChanged, meritOf } from "./comparison.js";
import { written } from "./notation.js";

/** @import { Comparison, Point } from "./comparison.js" */
/** @import { Exact } from "./exact.js" */
/** @import { Entry, Kpi, Policy, Inclusion, Reason, Report } from "./types.js" */

const MONTHS = "January February March April May June July August September October November December";

/** @param {string[]} items */
function listed(items) {
  return items.length > 1 ? `${items.slice(0, -1).join(", ")} and ${items.at(-1)}` : items[0];
}

/** @type {(count: number) => string} */
const kpis = (count) => `${count} ${count === 1 ? "KPI" : "KPIs"}`;

/** @type {(text: string) => string} */
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

/** @type {(entry: Entry) => boolean} */
const hasAnswers = (entry) => Object.keys(entry.answers).length > 0;

/** @type {(report: Report) => Entry} */
export const reported = (report) => report.entries[report.entries.length - 1];

/** @type {(point: Point) => string} */
export const basisName = ({ basis }) => capitalised(basis);

/** @type {(kpi: Kpi) => string} */
export const direction = (kpi) =>
  kpi.better ? `${capitalised(kpi.better)} is better` : "No better direction";

/** @type {(merit: number) => "better" | "worse" | "plain"} */
export const tone = (merit) => (merit > 0 ? "better" : merit < 0 ? "worse" : "plain");

/** @param {Exact} value @param {Comparison} comparison */
export function amount(value, { kpi: { unit }, notation }) {
  return `${written(value, notation)}${unit && unit !== "%" ? " " : ""}${unit}`;
}

/** @param {Exact} difference @param {Kpi} kpi */
export function effect(difference, kpi) {
  if (!difference.n) return "level";
  return kpi.better ? tone(meritOf(kpi, difference)) : "";
}

/** Empty where the report holds no answers at all. @param {Comparison} comparison */
export function standing({ entry, band, merit, basis, centre }) {
  if (!centre) return "Figures withheld";
  if (band === undefined) return hasAnswers(entry) ? "No answer from you" : "";
  if (band === 0) return `At the ${basis}`;
  const side = merit ? `${tone(merit)} than` : band > 0 ? "above" : "below";
  if (Math.abs(band) === 1) return `${capitalised(side)} ${basis}`;
  if (basis === "mean") return `Far ${side} mean`;
  if (merit) return merit > 0 ? "Best 25%" : "Weakest 25%";
  return band > 0 ? "Highest 25%" : "Lowest 25%";
}

/** The report's opening sentences. @param {Comparison[]} comparisons */
export function verdict(comparisons) {
  const [{ basis, entry }] = comparisons;
  /** @param {(comparison: Comparison) => unknown} test */
  const count = (test) => comparisons.filter(test).length;
  const withheld = count(({ centre }) => !centre);
  if (!count(({ own }) => own)) {
    return {
      lead: `This report holds no answers of yours for ${entry.release.period}, so it names no strengths or weaknesses.`,
      rest: `It has the group’s figures for ${comparisons.length - withheld} of ${kpis(comparisons.length)}.`,
    };
  }
  const rated = count(({ gap, kpi }) => gap && kpi.better);
  const [better, worse] = [count(({ merit }) => merit > 0), count(({ merit }) => merit < 0)];
  const level = rated - better - worse;
  const results = [`better than the group’s ${basis} on ${better} of ${kpis(rated)}`];
  if (level) results.push(`level on ${level}`);
  if (worse) results.push(`worse on ${worse}`);
  /** @type {[number, string][]} */
  const causes = [
    [count(({ centre, own }) => centre && !own), "without an answer from you"],
    [withheld, "with figures withheld"],
    [count(({ gap, kpi }) => gap && !kpi.better), "with no better direction"],
  ];
  const unrated = causes.filter(([number]) => number).map(([number, cause]) => `${kpis(number)} ${cause}`);
  return {
    lead: rated ? `You do ${listed(results)}.` : "No KPI can be rated as a strength or a weakness.",
    rest: unrated.length ? `Not rated: ${listed(unrated)}.` : "",
  };
}

/** What the peer group is. @param {Report} report @returns {string[]} */
export function groupInWords(report) {
  const entry = reported(report);
  const { programme, protocol, release } = entry;
  const before = report.entries.at(-2);
  const labels = release.groups.map(({ label }) => label);
  const others = labels.filter((label) => label !== report.group).map((label) => `“${label}”`);
  const sentences = [
    report.own_group
      ? `Your peer group is “${report.group}”.`
      : `These are the figures for “${report.group}”, which is not your own peer group.`,
  ];
  if (!labels.includes(report.group)) {
    sentences.push(
      `It has no release of its own for ${release.period}, so the figures are those of ${listed(others)}.`,
    );
  } else if (others.length) {
    sentences.push(
      `For this period it was merged with ${listed(others)}, because a release needs at least ` +
        `${programme.policy.min_roster} members to take part.`,
    );
  }
  const you = entry.counted ? ", you among them" : "; you are not among them";
  sentences.push(`In ${release.period}, ${release.members} members took part${you}.`);
  if (entry.inclusion !== "unchecked")
    sentences.push(inclusionInWords(entry.inclusion, release.period, entry.left_out));
  const failed = (release.left_out?.reported ?? []).reduce((sum, count) => sum + count, 0);
  if (failed) {
    sentences.push(
      `${failed} more ${failed === 1 ? "was" : "were"} left out after a report by a computing organisation.`,
    );
  }
  if (before && groupChanged(before, entry)) {
    const earlier = listed(before.release.groups.map(({ label }) => `“${label}”`));
    sentences.push(
      `The figures for ${before.release.period} are those of ${earlier}, so compare the two with care.`,
    );
  }
  const computed = protocol.figures.filter((figure) => figure.computed);
  if (computed.length < protocol.figures.length) {
    const names = computed.map(({ title }) => `the ${title.toLowerCase()}`);
    sentences.push(`This programme releases ${listed(["the count", ...names])} only.`);
  }
  return sentences;
}

/** @param {keyof Policy} threshold The figure's. @param {Reason} reason @param {Entry} entry */
function because(threshold, reason, { programme: { policy }, protocol: { ranked, spare_answers } }) {
  switch (reason) {
    case "too_few_answers": {
      const needed = Math.max(policy.min_answers, policy[threshold]);
      return spare_answers && needed === policy.min_answers
        ? `fewer than ${needed + spare_answers} members offered an answer, or fewer than ${needed} completed it`
        : `fewer than ${needed} members answered`;
    }
    case "too_little_change":
      return `fewer than ${policy.min_changed} answers are new or changed, so comparing periods could reveal one`;
    case "too_little_variety":
      return ranked
        ? `fewer than ${policy.min_different} answers differ from the most common one, so the figures could reveal them`
        : "the answers are so alike that the figures would reveal them";
    case "ties":
      return "all answers outside the best quarter are equal, so this figure would reveal one of the others";
    case "dominance":
      return ranked
        ? `two extreme answers cause ${100 - policy.min_rest_percent}% or more of the variation and could be estimated`
        : "a few answers stand so far from the rest that the figures could reveal them";
    default:
      return undefined; // The KPI or the protocol has no such figure, so nothing is withheld.
  }
}

/** One sentence for each reason. @param {Point} point @returns {string[]} */
export function withheldInWords({ released, entry }) {
  if (released.withheld.mean && !Object.keys(released.exact).length) {
    const all = released.answers === null ? "All figures" : "All figures but the count";
    return [`${all} are withheld: ${because("min_answers", released.withheld.mean, entry)}.`];
  }
  /** @type {Map<string, string[]>} */
  const byCause = new Map();
  for (const { name, title, threshold } of entry.protocol.figures) {
    const reason = released.withheld[name];
    const cause = reason && because(threshold, reason, entry);
    if (cause) byCause.set(cause, [...(byCause.get(cause) ?? []), title.toLowerCase()]);
  }
  return [...byCause].map(
    ([cause, names]) =>
      `${capitalised(listed(names))} ${names.length > 1 ? "are" : "is"} withheld: ${cause}.`,
  );
}

/** What sets a period apart from the one before it in a trend. @param {Point} point @param {Point} [before] */
export function breaks(point, before) {
  if (!before) return [];
  return [
    ...(groupChanged(before.entry, point.entry) ? ["group changed"] : []),
    ...(before.kpi.definition !== point.kpi.definition ? ["definition changed"] : []),
  ];
}

/** @param {Entry} entry @returns {string[][]} Terms and their meanings. */
export function glossary(entry) {
  const terms =
    entry.protocol.centre === "mean"
      ? [
          ["Mean and standard deviation", "The average answer, and how far answers typically lie from it."],
          [
            "Strengths and weaknesses",
            "KPIs where you do better or worse than the mean. “Far” is more than one standard deviation.",
          ],
        ]
      : [
          [
            "Median and quartiles",
            "About half of the answers lie below the median, 25% below the lower quartile and 25% above the upper. Each of these, like the percentiles, is averaged over three or four neighbouring answers.",
          ],
          [
            "Best in class",
            "The mean of the best 25% of the answers. The single best answer is never released.",
          ],
          [
            "Strengths and weaknesses",
            "KPIs where you do better or worse than the median, ordered by how large the gap is beside the distance between the quartiles.",
          ],
        ];
  return [
    ...terms,
    ["Withheld", "A figure that could give away a member’s answer is not released. It is blank, never zero."],
    [
      "Rounding",
      "Standings and gaps are worked out before rounding. A gap between percentages is in percentage points; m, bn and tn are million, billion and trillion.",
    ],
    ...(hasAnswers(entry)
      ? [
          [
            "Your answers",
            "They were added to this report on your own computer. Anyone who gets the report can read them.",
          ],
        ]
      : []),
  ];
}

/** Which release the figures come from. @param {Entry} entry */
export function source({ release }) {
  const [year, month, day] = release.released_at.slice(0, 10).split("-").map(Number);
  const date = `${day} ${MONTHS.split(" ")[month - 1]} ${year}`;
  return `Released on ${date}, roster ${release.roster.slice(0, 12)}. Made with Peerveil.`;
}

/** What the member's own receipts show. @param {Inclusion} inclusion @param {string} period @param {string | null} leftOut */
export function inclusionInWords(inclusion, period, leftOut) {
  return {
    verified: "All three organisations signed that your latest submission was counted.",
    superseded:
      `The release for ${period} counted a submission that you had replaced, and not your latest. ` +
      "Tell the authority, and show it your receipts.",
    missing:
      `You hold a receipt for ${period}, but no submission of yours was counted. ` +
      (leftOut ? `The provider says: ${leftOut}` : "Tell the authority."),
    unchecked: "",
  }[inclusion];
}
