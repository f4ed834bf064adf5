/** The words for scales, currencies and measures, in the languages of people's spreadsheets. All are folded. */

import { wordsOf } from "./text.js";

/** @type {<Meaning>(lists: [Meaning, string][]) => Map<string, Meaning>} */
const byWord = (lists) =>
  new Map(lists.flatMap(([meaning, list]) => wordsOf(list).map((word) => [word, meaning])));

/** Each word's power of ten. NaN stands for a word that means one thing here and another there. */
export const SCALES = byWord([
  [-2, "cent cents ct eurocent eurocents centimes céntimos centesimi pence rappen"],
  [2, "hundred hundreds hundert"],
  [
    3,
    `thousand thousands thous thsd thsnd ths tsd tausend tausenden tausender millier milliers mille millares milhares migliaia mila
     duizend duizenden duizendtallen dzd tusen tusind tusinde tuhat tuhatta tys tysiące tysiącach tis tisíc tisících
     ezer mii хил тыс тис χιλ 千 천`,
  ],
  [4, "万 萬"],
  [5, "lakh lakhs"],
  [
    6,
    `million millions mio mill mn mln millionen millones milhões milioni miljoen miljoenen miljoner millioner milj
     milionach millió milyon млн εκατ 百万 百萬 백만`,
  ],
  [7, "crore crores"],
  [8, "亿 億 억"],
  [
    9,
    "billion billions bn bln mrd mia mld md mds milliarde milliarden milliard milliards miliardi miljard млрд",
  ],
  [12, "trillion trillions"],
  [NaN, "mil mi bio billionen bin"],
]);
/** These are scales only when joined to a currency, as in TEUR, k€ and $5m. */
export const SCALE_LETTERS = byWord([
  [3, "k t"],
  [6, "m mm"],
  [9, "b"],
]);

const CODES =
  wordsOf(`aed ars aud bdt bgn bhd brl cad chf clp cny cop czk dkk egp eur gbp hkd hrk huf idr ils inr isk
  jpy kes krw kwd kzt mad mxn myr ngn nok nzd omr pen php pkr pln qar ron rsd rub sar sek sgd thb try twd uah usd vnd zar`);
/** The currencies that a word or sign may stand for. */
export const CURRENCIES = byWord([
  ...CODES.map((code) => /** @type {[string[], string]} */ ([[code], code])),
  [["eur"], "€ euro euros euroa eura евро ευρώ"],
  [["gbp"], "£ pound pounds sterling pfund"],
  [wordsOf("usd aud cad nzd sgd hkd mxn ars clp cop twd"), "$ dollar dollars dólares dollari"],
  [wordsOf("mxn ars clp cop php"), "peso pesos"],
  [["usd"], "us$"],
  [["aud"], "a$ au$"],
  [["cad"], "c$ ca$"],
  [["nzd"], "nz$"],
  [["hkd"], "hk$"],
  [["sgd"], "s$"],
  [["brl"], "r$ reais"],
  [["jpy", "cny"], "¥ ￥"],
  [["jpy"], "yen 円"],
  [["cny"], "yuan rmb 元"],
  [["inr"], "₹ rs rupee rupees rupien"],
  [["krw"], "₩ 원"],
  [["chf"], "fr sfr franken franc francs franchi"],
  [wordsOf("sek nok dkk isk"), "kr kronor kroner"],
  [wordsOf("sek nok dkk isk czk"), "krona krone kronen couronnes"],
  [["pln"], "zł złotych złoty zloty zlotys"],
  [["czk"], "kč koruna korun"],
  [["huf"], "forint"],
  [["ron"], "lei"],
  [["rub"], "₽ руб rubel rubles roubles"],
  [["uah"], "₴ грн"],
  [["try"], "₺ tl"],
  [["ils"], "₪"],
]);
/** The words that tell currencies of one name apart, as in "Canadian dollars" and "Schweizer Franken". */
export const COUNTRIES = new Map([
  ["usd", /^(?:us$|am[eé]ri[ck]a)/],
  ["cad", /^[ck]anad/],
  ["aud", /^austral/],
  ["nzd", /^(?:nz$|zealand|neuseel)/],
  ["sgd", /^singap/],
  ["hkd", /^(?:hk|(?:hong)?kong)$/],
  ["twd", /^taiwan/],
  ["mxn", /^mexi[ck]/],
  ["gbp", /^brit/],
  ["chf", /^(?:swiss|schweiz|suisse|svizzer)/],
  ["sek", /^(?:swed|schwed|suéd|svensk)/],
  ["nok", /^(?:norw|norv|norsk)/],
  ["dkk", /^(?:d[aä]nis|danois|dansk)/],
  ["czk", /^(?:czech|tschech|tchèq)/],
  ["jpy", /^jap[ao]n/],
  ["cny", /^chin/],
]);
/** In a sentence, these may be ordinary words or names. */
export const ALSO_WORDS = new Set(
  wordsOf(
    "cad cop mad pen php ron rub sar try euro dollar pound sterling peso yuan rs fr kr tl lei franken franc krona krone 元 원",
  ),
);

/** Alone, these are rather names or ordinary words than scales or currencies. */
export const ALSO_NAMES = new Set(wordsOf("mia mila mill mille mi md mii bin bio tis ron ct cent pence"));

export const PERCENT = new Set(
  wordsOf("% percent percentage pct prozent procent pp prozentpunkte pourcentage"),
);
export const FRACTION = new Set(wordsOf("fraction ratio"));
/** By what they measure, each measure's spellings. Measures are compared, and never converted. */
const SPELLINGS = {
  time: [
    "second seconds sec sekunden",
    "minute minutes min minuten",
    "hour hours h hr hrs stunde stunden std heure heures hora horas ore uur uren godziny",
    "day days d tag tage tagen jour jours día días dias giorni dag dagen dagar dage dni dny дней",
    "week weeks woche wochen semaine semaines semanas settimane weken veckor tygodnie",
    "month months monat monate monaten mois mes meses mesi maand maanden månader miesiące",
    "year years yr jahr jahre jahren an ans année años anni jaar jaren år lata",
  ],
  share: ["bp bps basispunkte", "‰ promille", "ppm"],
  mass: ["g", "kg", "tonne tonnes tonnen t", "kt", "lb lbs"],
  length: ["cm", "m", "km", "mile miles"],
  area: ["m2 m² qm sqm", "sqft ft2 ft²", "ha"],
  volume: ["litre litres liter liters l", "hl", "m3 m³ cbm"],
  energy: wordsOf("wh kwh mwh gwh twh mj gj tj kbtu"),
  power: wordsOf("kw mw gw"),
  heads: ["employee employees staff headcount heads mitarbeiter mitarbeitende beschäftigte salariés"],
  posts: ["fte ftes vzä vze etp"],
};
/** Each word's measure, which goes by its first spelling, and what that measures. */
export const MEASURES = byWord(
  Object.entries(SPELLINGS).flatMap(([quantity, lists]) =>
    lists.map(
      (list) =>
        /** @type {[{ name: string, quantity: string }, string]} */ ([
          { name: wordsOf(list)[0], quantity },
          list,
        ]),
    ),
  ),
);
/** They say nothing about a unit. */
export const FILLERS = new Set(
  wordsOf(
    `1 in en em i w v в of de di x points number count no anzahl anz nombre absolute stück stk pcs units actual`,
  ),
);
export const PER = new Set(wordsOf("/ per pro je par por"));
