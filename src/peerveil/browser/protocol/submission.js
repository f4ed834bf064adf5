/**
 * The member's one message, as `peerveil.benchmarking.submission` makes it.
 *
 *     trustee's share  = AES-256-CTR(seed)            sealed as the seed alone
 *     provider's share = record XOR trustee's share
 */

import { base64url, context, fromBase64url, randomBytes } from "./bytes.js";
import { seal } from "./hpke.js";

/** @import { Credentials } from "./credentials.js" */
/** @import { Bytes, PeriodKeys } from "./types.js" */

/** @type {(programme: string, period: string, member: Credentials, recipient: string) => Bytes} */
export const purpose = (programme, period, member, recipient) =>
  context("submission seal", programme, period, member.pseudonym, recipient);

/** A seed is used once, so the counter can start at zero. @param {Bytes} seed @param {Bytes} data */
async function addKeystream(seed, data) {
  const key = await crypto.subtle.importKey("raw", seed, "AES-CTR", false, ["encrypt"]);
  const mode = { name: "AES-CTR", counter: new Uint8Array(16), length: 128 };
  return new Uint8Array(await crypto.subtle.encrypt(mode, key, data));
}

/** @param {Credentials} member @param {PeriodKeys} keys @param {Bytes} record @param {number} sequence */
export async function makeSubmission(member, keys, record, sequence, random = randomBytes) {
  const { programme, period, provider_key, trustee_key } = keys;
  /** @param {string} recipient */
  const boundTo = (recipient) => purpose(programme, period, member, recipient);
  const seed = random(32);
  const share = await addKeystream(seed, record);
  return {
    programme,
    period,
    sequence,
    provider_share: base64url(await seal(share, fromBase64url(provider_key), boundTo("provider"))),
    trustee_share: base64url(await seal(seed, fromBase64url(trustee_key), boundTo("trustee"))),
    own_copy: base64url(await member.encrypt(record, boundTo("member"))),
  };
}
