/** What a heading or title says about the answers under it: their period, and their scale. */

import { rules } from "../protocol/rules.js";
import { fold } from "./numbers.js";
import { key } from "./sheet.js";

export const PERIOD_LIKE = /^(19|20)\d\d(-q[1-4]|-[01]\d)?$/;

/** `key`, with Q4 2026, 2026Q4 and 11/2026 spelt as the calendar does. @param {string} text */
export const periodKey = (text) =>
  key(text)
    .replace(/^(q[1-4]|[01]\d(?=\/))[-/]?(\d{4})$/, "$2-$1")
    .replace(/^(\d{4})\/?(q[1-4])$/, "$1-$2");

/** Both as `periodKey` gives them. @type {(named: string, period: string) => boolean} */
export const isSameFrequency = (named, period) =>
  PERIOD_LIKE.test(named) && named.length === period.length && named.includes("q") === period.includes("q");

/** The pattern of the scale that the text names. @param {string} text */
export const scaleIn = (text) => rules.tables.scales.find((scale) => new RegExp(scale).test(fold(text)));
