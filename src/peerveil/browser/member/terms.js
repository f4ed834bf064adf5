/** What a member sees before it seals: the three organisations, and the group that it signs. */

import { rules } from "../protocol/rules.js";
import { html } from "../report/markup.js";

/** @param {import("../protocol/member.js").Terms} terms */
export const termsMarkup = ({ keys, group }) =>
  html`<div class="terms">
    <p>Your answers are sealed to three organisations. No one of them can read your answers; any two together could.</p>
    <ul class="points" translate="no">
      ${keys.panel.seats.map(({ name }, seat) => html`<li><b><bdi>${name}</bdi></b> <span class="hint">${rules.seats[seat].title}</span></li>`)}
    </ul>
    <p>You sign that your peer group is <b>${group.label}</b>.</p>
  </div>`;
