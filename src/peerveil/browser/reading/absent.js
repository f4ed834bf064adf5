/** An answer under a slightly wrong name, or outside the table, would be sealed as a blank. So it is refused. */

import { askedOf } from "../questionnaire/asked.js";
import { optionsOf } from "../questionnaire/choices.js";
import { isAnswer, isValue } from "./layout.js";
import { spellerOf, splitOption, workedOutOf } from "./names.js";
import { listed, quoted } from "./text.js";
import { absentOptions } from "./ticks.js";

/** @import { Kpi, Programme } from "../protocol/types.js" */
/** @import { Entry, Name, Search } from "./layout.js" */
/** @import { Text } from "./sheet.js" */
/** @typedef {Map<Kpi, Map<string, Text>>} Found By what is asked, and then by option. */

const WAY_OUT = "Correct the name, or if it is something else, delete the entry.";

/** @param {Search} search @param {Programme} programme @param {Found} found @param {Entry[]} unknown */
function checkSpelling({ sheet, named, isWord }, programme, found, unknown) {
  const absent = askedOf(programme).flatMap((each) => [
    ...(found.has(each) ? [] : [each.name, ...(each.id ? [each.id] : [])]),
    ...absentOptions(each, found.get(each)),
  ]);
  // "Staff cost ratios" is nearer to a KPI that is worked out than to "Staff costs".
  const speller = spellerOf([...absent, ...workedOutOf(programme).map(({ name }) => name)]);
  for (const { row, column, name } of unknown) {
    const similar = absent.length ? speller(name.text) : undefined;
    const problem = `the programme does not ask for ${quoted(name.text)}.`;
    if (similar && absent.includes(similar))
      throw sheet.fault(name, `${problem} Is it ${quoted(similar)}? ${WAY_OUT}`);
    const choice = splitOption(name.text.slice(0, 500))
      .map(([first]) => named(first)?.kpi)
      .find((kpi) => kpi?.multiple);
    if (choice && (isWord(sheet.text(row, column)) || sheet.text(row, column) === "1"))
      throw sheet.fault(name, `${problem} The options are ${listed(optionsOf(choice), 50)}. ${WAY_OUT}`);
  }
}

/** @param {Search} search @param {Programme} programme @param {Found} found @param {Entry[]} unknown @param {Name[]} strays */
export function checkAbsent(search, programme, found, unknown, strays) {
  const { sheet } = search;
  if (unknown.length) checkSpelling(search, programme, found, unknown);
  for (const { row, column, text, named } of strays) {
    const answer = sheet.text(row, column + 1) || sheet.text(row + 1, column);
    if ((isValue(answer) || isAnswer(answer, named)) && !found.get(named.kpi)?.has(named.option ?? ""))
      throw sheet.fault(
        { row, column },
        `${quoted(text)} stands apart from the other entries. Put them all in one table.`,
      );
  }
}
