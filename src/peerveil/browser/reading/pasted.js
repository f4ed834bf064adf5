/** One pasted row or column of answers without their names. */

import { Problem } from "../protocol/problem.js";
import { isYesOrNo } from "./choices.js";
import { quoted } from "./text.js";

/** @import { Kpi } from "../protocol/types.js" */

export const PASTED = "What you pasted";

/** Whether it is the template's column, which has more rows than there are entries. @param {string[]} values @param {Kpi[]} following */
const isOutOfStep = (values, following) =>
  values.some((value, at) => {
    const { multiple, choices = [] } = following[at] ?? {};
    const below = values.slice(at + 1, at + 1 + choices.length);
    const isTicked = below.some(isYesOrNo) && below.every((each) => !each || isYesOrNo(each));
    return /^\d+ of \d+ filled in$/.test(value) || (multiple && !value && isTicked);
  });

/** They are for `following`, in turn. @param {string} text @param {Kpi[]} following */
export function bareValues(text, following) {
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  const values = lines.length > 1 ? lines : lines[0].split("\t");
  if (!following.length || values.some((value) => value.includes("\t"))) {
    throw new Problem(
      `${PASTED} names nothing that the programme asks for. Copy the names with the answers, ` +
        "or paste one column of answers into the field where it starts.",
    );
  }
  if (isOutOfStep(values, following)) {
    throw new Problem(
      `${PASTED} seems to hold rows for sections or options, which would move the answers below them. ` +
        "Copy the names with the answers.",
    );
  }
  if (values.length > following.length) {
    throw new Problem(
      `You pasted ${values.length} values, and from ${quoted(following[0].name)} on there is room for ${following.length}. ` +
        "Copy the answers without their heading, and paste them into the field where they start.",
    );
  }
  return values;
}
