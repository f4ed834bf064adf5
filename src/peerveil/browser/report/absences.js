/** What a reader would expect in a report, and why it is not there. */

/** @import { Release, Report } from "./types.js" */

/**
 * @param {Pick<Report, "group" | "missing_cuts" | "latest_period">} report
 * @param {Pick<Release, "period" | "protected">} release The one that is reported.
 */
export function absencesInWords({ group, missing_cuts = [], latest_period }, release) {
  // A period from before figures were protected has no cuts, whatever its programme now means.
  const sentences = (release.protected ? missing_cuts : []).map(
    ({ label, why }) => `Your cut “${label}” has no figures for ${release.period}: ${why}.`,
  );
  if (latest_period && latest_period > release.period) {
    sentences.unshift(
      `This report is of an earlier period, ${release.period}. “${group}” has no figures for ${latest_period} that you can read.`,
    );
  }
  return sentences;
}
