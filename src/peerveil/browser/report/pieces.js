/** Small pieces of HTML that the report's parts share. */

import { notationOf } from "./comparison.js";
import { html } from "./markup.js";
import { written } from "./notation.js";
import { marginInWords, standing, tone } from "./wording.js";

/** @import { Comparison, Point } from "./comparison.js" */
/** @import { Content } from "./markup.js" */
/** @import { Figure } from "./types.js" */

/** @type {(comparison: Comparison) => Content} */
export const badge = (comparison) =>
  standing(comparison) &&
  html`<span class="badge ${tone(comparison.merit)}${Math.abs(comparison.merit) === 2 && " far"}">${standing(comparison)}</span>`;

/** A very long number may break, but only after a comma. @type {(text: string) => Content} */
export const breakable = (text) =>
  text.length > 12 ? text.split(/(?<=,)/).map((part) => html`${part}<wbr>`) : text;

/** @type {(term: string, value: Content) => Content} */
export const fact = (term, value) => html`<div><dt>${term}</dt><dd>${value}</dd></div>`;

/** A figure with its margin. @param {Point} point @param {Figure} name @param {Comparison} comparison @returns {Content} */
export function figure(point, name, { notation }) {
  const [value, margin] = [point.figures[name], marginInWords(point, name, notation)];
  return (
    value &&
    html`${breakable(written(value, notationOf(point, name, notation)))}${margin && html` <small>${breakable(margin)}</small>`}`
  );
}
