/** What a member sees before it seals: the three organisations, the group that it signs, and if figures are exact. */

import { rules } from "../protocol/rules.js";
import { html } from "../report/markup.js";
import { exactFiguresInWords } from "../report/wording.js";

/** @param {import("../protocol/member.js").Terms} terms */
export const termsMarkup = ({ keys, group, exactFigures }) =>
  html`<div class="terms">
    <p>Your answers are sealed to three organisations. No one of them can read your answers; any two together could.</p>
    <ul class="points" translate="no">
      ${keys.panel.seats.map(({ name }, seat) => html`<li><b><bdi>${name}</bdi></b> <span class="hint">${rules.seats[seat].title}</span></li>`)}
    </ul>
    <p>You sign that your peer group is <b>${group.label}</b>.</p>
    ${exactFigures && html`<p class="notice caution">${exactFiguresInWords()}</p>`}
  </div>`;
