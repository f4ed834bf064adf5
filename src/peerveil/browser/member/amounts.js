/** How the form writes values and ranges. */

import { choiceInWords } from "../questionnaire/choices.js";
import { exact } from "../report/exact.js";
import { html } from "../report/markup.js";
import { shown } from "./ui.js";

/** @import { Quantity } from "../protocol/types.js" */
/** @import { Exact } from "../report/exact.js" */

/** @type {(quantity: Quantity, value: Exact) => string} */
export const amount = (quantity, value) =>
  quantity.kind ? choiceInWords(quantity, value) : `${shown(value)} ${quantity.unit}`.trim();

/** @type {(quantity: Quantity, ends: [string, string]) => string} */
export const span = (quantity, [low, high]) => `${shown(exact(low))} to ${amount(quantity, exact(high))}`;

/** @param {Quantity} quantity */
export const outsideUsual = (quantity) =>
  `Outside the usual ${span(quantity, quantity.usual ?? quantity.range)}.`;

/** @param {Quantity} quantity @param {Exact | undefined} value @param {string | undefined} period @param {string} note */
export const lastMarkup = (quantity, value, period, note = "") =>
  value &&
  html`<p class="hint last" translate="no">${period}: <bdi>${amount(quantity, value)}</bdi>${note}</p>`;
