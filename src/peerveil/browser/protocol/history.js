/** A member's earlier answers: its own encrypted copies, kept by the provider and with each receipt. */

import { predecessorIn } from "../report/lineage.js";
import { FROM_DISK } from "./addresses.js";
import { bytesOf, context, fromBase64url, hex, textOf } from "./bytes.js";
import { unpack } from "./record.js";
import { recordStore } from "./store.js";
import { ownCopyPurpose } from "./submission.js";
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
 * @property {boolean} sendAgain Its period has been given new keys.
 * @property {boolean} elsewhere It is the provider's copy, of which this browser has no receipt.
 * @property {boolean} lost It is a receipt's copy, which the provider does not have.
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

/** @type {(past: Past) => boolean} */
export const mustSendAgain = ({ sendAgain, lost }) => sendAgain || lost;

const SEND_AGAIN = "send_again";
const RECEIPT = context("kept receipt");

/**
 * With those that it replaces, by which a member notices an earlier submission in a release.
 * @param {Credentials} member @param {string} period @param {KeptReceipt} latest @returns {Promise<KeptReceipt>}
 */
export async function keepReceipt(member, period, latest) {
  const kept = { ...latest };
  const earlier = (await keptReceipts(member)).get(period);
  if (earlier) {
    const { superseded = [], ...replaced } = earlier.kept;
    kept.superseded = [...superseded, replaced];
  }
  const encrypted = await member.encrypt(bytesOf(JSON.stringify(kept)), RECEIPT);
  await recordStore(member).put(`receipt ${period}`, encrypted);
  return kept;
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

/** By their bytes, which base64 can spell in several ways. @type {(a: { own_copy: string }, b: { own_copy: string }) => boolean} */
const haveSameCopy = (a, b) => hex(fromBase64url(a.own_copy)) === hex(fromBase64url(b.own_copy));

/**
 * By a submission from another device, which the provider cannot make from one of these.
 * @type {(receipt: Receipt & { kept: KeptReceipt }, own: OwnSubmission) => boolean}
 */
const isReplacedBy = ({ sequence, kept }, own) =>
  own.sequence >= sequence && ![kept, ...(kept.superseded ?? [])].some((each) => haveSameCopy(each, own));

/**
 * The last submission to each period, oldest first. The receipts cover a provider that has lost some.
 * @param {Credentials} member @param {PeriodView[]} periods
 * @param {(digest: string) => Promise<Programme>} programmeOf @returns {Promise<Past[]>}
 */
export async function loadHistory(member, periods, programmeOf) {
  /** @type {Map<string, OwnSubmission & { programme: string, elsewhere: boolean, lost: boolean }>} */
  const copies = new Map();
  for (const { name, programme, own } of periods) {
    if (own) copies.set(name, { ...own, programme, elsewhere: true, lost: false });
  }
  for (const [period, receipt] of await keptReceipts(member)) {
    const [held, { sequence, received_at, kept }] = [copies.get(period), receipt];
    if (held && isReplacedBy(receipt, held)) continue;
    // An earlier submission that must be sent again stands for the latest.
    const standing = held && (haveSameCopy(held, kept) || held.reason === SEND_AGAIN) ? held : null;
    copies.set(period, {
      sequence,
      received_at,
      own_copy: kept.own_copy,
      programme: kept.programme,
      left_out: standing?.left_out ?? null,
      reason: standing?.reason,
      elsewhere: false,
      lost: !standing,
    });
  }
  const inOrder = [...copies].sort(([, a], [, b]) => Date.parse(a.received_at) - Date.parse(b.received_at));
  return Promise.all(
    inOrder.map(async ([period, { programme, sequence, own_copy, left_out, reason, elsewhere, lost }]) => {
      const { kpis } = await programmeOf(programme);
      const record = await member.decrypt(fromBase64url(own_copy), ownCopyPurpose(programme, period, member));
      const answers = record && unpack(kpis, record);
      return {
        period,
        sequence,
        kpis,
        answers,
        leftOut: left_out !== null,
        sendAgain: reason === SEND_AGAIN,
        elsewhere,
        lost,
      };
    }),
  );
}
