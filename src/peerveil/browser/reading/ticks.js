/** A choice in a table: in one cell, or with a row or a column for each option. */

import { NONE, choiceInWords, optionsOf, ticksOf, valueOfTicks } from "../questionnaire/choices.js";
import { choiceIn, isYesOrNo, optionNamed, readTick } from "./choices.js";
import { exactly } from "./names.js";
import { Unreadable, orRefusal } from "./numbers.js";
import { quoted } from "./text.js";

/** @import { Kpi } from "../protocol/types.js" */
/** @import { Name, Search } from "./layout.js" */
/** @import { Named } from "./names.js" */
/** @import { Place, Sheet, Text } from "./sheet.js" */

const BULLET = /^[-–•·*>]\s*/;

/** With the bare options that are listed under a multiple choice. @param {Search} search @param {Name[]} names In one column. */
export function withOptionRows({ sheet, rows, named }, names) {
  return names.flatMap((name) => {
    const { column, named: above } = name;
    if (!above.kpi.multiple || above.option || sheet.text(name.row, column + 1)) return [name];
    const end = rows.find((row) => row > name.row && named(sheet.text(row, column))) ?? Infinity;
    const options = rows
      .filter((row) => name.row < row && row < end)
      .flatMap((row) => {
        const cell = sheet.at(row, column);
        const option =
          optionNamed(above.kpi, cell.text) ?? optionNamed(above.kpi, cell.text.replace(BULLET, ""));
        return option ? [{ ...cell, named: exactly(above.kpi, option) }] : [];
      });
    const isTicked = options.some(({ row }) =>
      sheet
        .filled(row)
        .some((cell) => cell.column > column && (isYesOrNo(cell.text) || /^[01]$/.test(cell.text))),
    );
    return isTicked ? [name, ...options] : [name];
  });
}

/** An unquoted separator cuts an option, or a list of them, in two. @param {Sheet} sheet @param {Place} place @param {Named} named */
export function checkWhole(sheet, { row, column }, { kpi, option }) {
  const [text, following] = [sheet.text(row, column), sheet.text(row, column + 1)];
  if (option || !text || !following) return;
  const joined = `${text}${sheet.separator || ";"}${following}`;
  if (choiceIn(kpi, joined) && (!kpi.multiple || optionNamed(kpi, joined) || optionNamed(kpi, following))) {
    const advice = sheet.separator ? "Put it in quotes." : "Write it in one.";
    throw sheet.fault({ row, column }, `${quoted(joined)} is split over two cells. ${advice}`);
  }
}

/**
 * The answer in words. Once any option has a yes or a no, those left blank have a no.
 * @param {Sheet} sheet @param {Kpi} kpi @param {Map<string, Text>} cells By option, and under "" the choice's own.
 * @returns {Text}
 */
export function joinTicks(sheet, kpi, cells) {
  const said = [...cells].flatMap(([option, cell]) => {
    const isTicked = option ? orRefusal(() => readTick(option, cell.text)) : null;
    if (isTicked instanceof Unreadable)
      throw sheet.fault(
        cell,
        `${quoted(cell.text)} does not say whether ${quoted(option)} applies. Write Yes or No.`,
      );
    return isTicked === null ? [] : [{ option, cell, isTicked }];
  });
  const whole = cells.get("") ?? { ...[...cells.values()][0], text: "" };
  const own = said.length ? choiceIn(kpi, whole.text) : undefined;
  if (own === undefined) return whole;

  const ticks = said.filter(({ isTicked }) => isTicked).map(({ option }) => option);
  const none = said.find(({ option }) => option === NONE);
  if (none && none.isTicked === ticks.some((option) => option !== NONE)) {
    const problem = none.isTicked
      ? "is ticked, and so is another option"
      : "is denied, and no option is ticked";
    throw sheet.fault(none.cell, `${quoted(NONE)} ${problem} of ${quoted(kpi.name)}. Correct one of them.`);
  }
  if (!own) return { ...said[0].cell, text: choiceInWords(kpi, valueOfTicks(kpi, ticks)) };
  const listed = own.n ? ticksOf(kpi, own) : [NONE];
  const other = said.find(({ option, isTicked }) => listed.includes(option) !== isTicked);
  if (!other) return whole;
  throw sheet.fault(
    other.cell,
    `this disagrees with ${quoted(whole.text)} at ${sheet.placeName(whole)}. Answer ${quoted(kpi.name)} in one place.`,
  );
}

/** What the rows or columns of the options that `cells` lacks would be called. @param {Kpi} kpi @param {Map<string, Text>} [cells] */
export const absentOptions = (kpi, cells) =>
  kpi.multiple && !cells?.get("")?.text
    ? optionsOf(kpi).flatMap((option) => (cells?.has(option) ? [] : [`${kpi.name}: ${option}`, option]))
    : [];
