/** One pasted row or column of answers without their names. */

import { Problem } from "../protocol/problem.js";
import { quoted } from "./text.js";

/** @import { Kpi } from "../protocol/types.js" */

export const PASTED = "What you pasted";

/**
 * A sheet has rows for headings and for a multiple choice's options, past which bare values would slip a field.
 * @param {Kpi[]} filled
 */
function checkUnbroken(filled) {
  const last = filled
    .slice(0, -1)
    .find(({ section, multiple }, at) => multiple || section !== filled[at + 1].section);
  if (!last) return;
  throw new Problem(
    `${PASTED} runs past ${quoted(last.name)}, ${last.multiple ? "a multiple choice" : "where the section ends"}, ` +
      "and could land in the wrong fields. Copy the names with the answers, or paste one part at a time.",
  );
}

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
  if (values.some((value) => /^\d+ of \d+ filled in$/.test(value)))
    throw new Problem(`${PASTED} holds a section's heading. Copy the names with the answers.`);
  checkUnbroken(following.slice(0, values.length));
  if (values.length > following.length) {
    throw new Problem(
      `You pasted ${values.length} values, and from ${quoted(following[0].name)} on there is room for ${following.length}. ` +
        "Copy the answers without their heading, and paste them into the field where they start.",
    );
  }
  return values;
}
