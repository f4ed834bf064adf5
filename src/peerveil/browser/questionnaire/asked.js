/** What a member enters, and the sections that it stands in. */

/** @import { Programme, Quantity } from "../protocol/types.js" */

/** The heading of what has no section, beside what has. */
export const UNNAMED = "Other";

/**
 * By section, in the order in which the sections first appear. Those without one are under "".
 * @template {{ section?: string }} Item @param {Item[]} items
 */
export const bySection = (items) => Map.groupBy(items, ({ section = "" }) => section);

/** The questions and the KPIs that have no formula, section by section. @param {Programme} programme @returns {Quantity[]} */
export const askedOf = ({ questions = [], kpis }) =>
  [...bySection([...questions, ...kpis.filter(({ formula }) => !formula)]).values()].flat();
