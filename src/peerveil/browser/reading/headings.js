/** What a heading or label says of the cells that it stands for. */

import { isUnit, splitEnding } from "./mentions.js";
import { fold, key, wordsOf } from "./text.js";

/** @typedef {keyof typeof HEADINGS | "other"} Role */

/** Without spaces. The template writes programme, period, company and example number as labels. */
const HEADINGS = {
  kpi: `kpi kpis kpiname name metric indicator measure keyfigure kennzahl kennzahlen indicateur indicador indicatore
    question questions frage fragen pregunta domanda vraag`,
  answer: `answer answers youranswer value values wert werte antwort valeur valor valore waarde wartość
    response responses antworten réponse respuesta risposta antwoord`,
  actual: "actual actuals ist",
  unit: `unit units uom unitofmeasure unitofmeasurement unitsofmeasure unit/currency currency/unit currency ccy
    reportingcurrency scale magnitude multiplier factor einheit einheiten maßeinheit mengeneinheit währung waehrung
    faktor skala skalierung unité unite unitédemesure devise monnaie échelle unidad unidaddemedida moneda escala unità
    unitàdimisura valuta unidade moeda eenheid munteenheid enhet enhed yksikkö valuutta jednostka jednostkamiary waluta
    jednotka měna egység mértékegység pénznem birim единица ед.изм. валюта 単位 通貨 单位 币种 단위`,
  note: `range definition comment comments note notes remark remarks source kommentar bemerkung anmerkung quelle
    allowed options choices required mandatory section formula`,
  period: "period",
  date: "quarter month year fiscalyear financialyear fy periode quartal monat jahr geschäftsjahr",
  programme: "programme",
  company: "company firma unternehmen",
  example: "examplenumber",
};
const ROLES = new Map(
  Object.entries(HEADINGS).flatMap(([role, list]) =>
    wordsOf(list).map((word) => [key(word), /** @type {Role} */ (role)]),
  ),
);
/** The heading of figures that are not the period's own, such as "Budget" and "Value (prior year)". */
const OTHER =
  /^(?:value|wert)?(?:plan(?:ned)?|budget|forecast|target|soll|ziel|prognose|py|vj|vor(?:jahr|quartal|monat)(?:e?s)?|(?:prior|previous|last)(?:year|quarter|month|period))(?:values?|werte?)?$/;
export const PERIOD_LIKE = /^(19|20)\d\d(-q[1-4]|-[01]\d)?$/;
const PERIOD_INSIDE =
  /(?<![\d/])(?:q[1-4]\W{0,3}|[01]\d\/)?(?:(?:(?:fy|cy|gj)\W?)?(?:19|20)\d\d|fy\W?\d\d)(?:\W{0,3}q[1-4]|-[01]\d(?!-))?(?![\d/])/;

/** @param {string} text */
export const roleOf = (text) => ROLES.get(key(text).replace(/:$/, ""));

/** `key`, with FY2026, Q4 2026, 2026Q4 and 11/2026 spelt as the calendar does. @param {string} text */
export const periodKey = (text) =>
  key(text)
    .replace(/fy\W?(?=\d\d(?!\d))/, "20")
    .replace(/(?:fy|cy|gj)\W?(?=\d{4})|\.0$/, "")
    .replace(/^(q[1-4]|[01]\d(?=\/))\W?(\d{4})$/, "$2-$1")
    .replace(/^(\d{4})\W?(q[1-4])$/, "$1-$2");

/** Both as `periodKey` gives them. @type {(named: string, period: string) => boolean} */
export const isSameFrequency = (named, period) =>
  PERIOD_LIKE.test(named) && named.length === period.length && named.includes("q") === period.includes("q");

/** @param {string} text */
export const isPeriod = (text) => PERIOD_LIKE.test(periodKey(text));

/**
 * What the headings of one column, from the top, say together: "Wert in TEUR" under "2026" holds answers of 2026.
 * @param {string[]} texts @param {string} period
 * @returns {{ role: Role | "none" | undefined, isOurs: boolean, otherPeriod: string }} "none" for a bare period.
 */
export function readHeadings(texts, period) {
  const whole = fold(texts.join(" "));
  const found = PERIOD_INSIDE.exec(whole)?.[0] ?? /\bq[1-4]\b/.exec(whole)?.[0] ?? "";
  const rests = texts
    .map((text) =>
      fold(text)
        .replace(PERIOD_INSIDE, "")
        .replace(/\bq[1-4]\b|\(\)/g, "")
        .trim(),
    )
    .filter((text) => text && (roleOf(text) || !isUnit(text)))
    .map((text) => splitEnding(text).find(([, ending]) => isUnit(ending))?.[0] ?? text);
  const roles = rests
    .map(roleOf)
    .filter((each) => each !== "actual" || !rests.map(roleOf).includes("answer"));
  const isOther = rests.some((text) => OTHER.test(text.replace(/\P{L}/gu, "")));
  const role = isOther ? "other" : rests.length ? roles.findLast(Boolean) : "none";
  const [named, wanted] = [periodKey(found), key(period)];
  // Of a quarter's figures, "Value 2026" names just the year.
  const isPart = wanted.includes(named) && (role !== "none" || named.startsWith("q"));
  return {
    role,
    isOurs: named === wanted,
    otherPeriod: named === wanted || isPart ? "" : found.toUpperCase(),
  };
}
