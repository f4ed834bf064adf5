/** A member's earlier answers: its own encrypted copies, kept by the provider and with each receipt. */

import { predecessorIn } from "../report/lineage.js";
import { FROM_DISK } from "./addresses.js";
import { bytesOf, context, fromBase64url, textOf } from "./bytes.js";
import { unpack } from "./record.js";
import { recordStore } from "./store.js";
import { purpose } from "./submission.js";
import { readDocument, refuseNewerFormat } from "./versions.js";

/** @import { Credentials } from "./credentials.js" */
/** @import { Answers, Bytes, KeptReceipt, Kpi, OwnSubmission, PeriodView, Programme, Receipt } from "./types.js" */
/**
 * @typedef {object} Past
 * @property {string} period
 * @property {number} sequence
 * @property {Kpi[]} kpis
 * @property {Answers | null} answers `null` where the copy was encrypted with a key that is lost.
 * @property {boolean} leftOut
 *
 * @typedef {Past & { original: Past }} Earlier A submission as a later programme sees it.
 */

/**
 * Keeps the answers to those of `kpis` that were asked then in the same unit, under their names of now.
 * @param {Kpi[]} kpis @param {Past} past @returns {Earlier}
 */
export function carryOver(kpis, past) {
  const predecessorOf = predecessorIn(past.kpis);
  /** @type {Answers} */
  const answers = new Map();
  for (const kpi of kpis) {
    const then = predecessorOf(kpi);
    const answer = then?.unit === kpi.unit && past.answers?.get(then.name);
    if (answer) answers.set(kpi.name, answer);
  }
  return { ...past, kpis, answers: past.answers && answers, original: past };
}

const RECEIPT = context("kept receipt");

/** @param {Credentials} member @param {string} period @param {KeptReceipt} kept */
export async function keepReceipt(member, period, kept) {
  const encrypted = await member.encrypt(bytesOf(JSON.stringify(kept)), RECEIPT);
  await recordStore(member).put(`receipt ${period}`, encrypted);
}

/** @param {Credentials} member @param {Bytes | KeptReceipt} stored @returns {Promise<KeptReceipt[]>} */
async function openReceipt(member, stored) {
  // 0.1.0 kept receipts in the clear. On disk, such a one is another page's work.
  if (!(stored instanceof Uint8Array)) return FROM_DISK ? [] : [stored];
  const text = await member.decrypt(stored, RECEIPT);
  return text ? [JSON.parse(textOf(text))] : [];
}

/** By period. @param {Credentials} member @returns {Promise<Map<string, Receipt & { kept: KeptReceipt }>>} */
export async function keptReceipts(member) {
  /** @type {(Bytes | KeptReceipt)[]} */
  const stored = await recordStore(member).all("receipt ");
  const all = (await Promise.all(stored.map((each) => openReceipt(member, each)))).flat();
  for (const { format } of all) refuseNewerFormat("A kept receipt", format);
  return new Map(
    all.map((kept) => ({ ...readDocument(kept.receipt), kept })).map((each) => [each.period, each]),
  );
}

/**
 * The last submission to each period, oldest first. The receipts cover a provider that has lost some.
 * @param {Credentials} member @param {PeriodView[]} periods
 * @param {(digest: string) => Promise<Programme>} programmeOf @returns {Promise<Past[]>}
 */
export async function loadHistory(member, periods, programmeOf) {
  /** @type {Map<string, OwnSubmission & { programme: string }>} */
  const copies = new Map(
    periods.flatMap(({ name, programme, own }) => (own ? [[name, { ...own, programme }]] : [])),
  );
  for (const [period, { sequence, received_at, kept }] of await keptReceipts(member)) {
    if ((copies.get(period)?.sequence ?? 0) < sequence) {
      copies.set(period, {
        sequence,
        received_at,
        own_copy: kept.own_copy,
        left_out: null,
        programme: kept.programme,
      });
    }
  }
  const inOrder = [...copies].sort(([, a], [, b]) => Date.parse(a.received_at) - Date.parse(b.received_at));
  return Promise.all(
    inOrder.map(async ([period, { programme, sequence, own_copy, left_out }]) => {
      const { kpis } = await programmeOf(programme);
      const record = await member.decrypt(
        fromBase64url(own_copy),
        purpose(programme, period, member, "member"),
      );
      return { period, sequence, kpis, answers: record && unpack(kpis, record), leftOut: left_out !== null };
    }),
  );
}
