/**
 * What is written in the form outlives the page, encrypted with the member's key.
 *
 * Each save is a new record, which replaces only the one that it continues. So no tab writes over another's.
 */

import { bytesOf, context, hex, randomBytes, textOf } from "../protocol/bytes.js";
import { recordStore } from "../protocol/store.js";
import { attempt } from "./ui.js";

/** @import { Credentials } from "../protocol/credentials.js" */
/** @import { Bytes, PeriodView } from "../protocol/types.js" */
/** @import { Written } from "../reading/answers.js" */
/**
 * @typedef {object} Typed
 * @property {string} period
 * @property {string} programme
 * @property {string | null} base The `gistOf` what had been sent when it was typed; `null` if that is unknown.
 * @property {[string, Written][]} written
 *
 * @typedef {Typed & { name: string, saved: string }} Kept
 */

const UNSENT = "unsent answers";
const PURPOSE = context(UNSENT);
/** How many submissions may have followed a record of 0.1.0. */
const MAX_SINCE = 20;

/**
 * 0.1.0 kept one record, bound to its period and to the number of the submission before it.
 * @param {Credentials} member @param {Bytes} encrypted @param {PeriodView[]} periods @returns {Promise<Kept | null>}
 */
async function openOlder(member, encrypted, periods) {
  for (const { name: period, programme, own } of periods.toReversed()) {
    const latest = own?.sequence ?? 0;
    for (let sequence = latest; sequence >= Math.max(0, latest - MAX_SINCE); sequence--) {
      const text = await member.decrypt(encrypted, context(UNSENT, programme, period, String(sequence)));
      const base = latest ? null : "";
      if (text)
        return { name: UNSENT, saved: "", period, programme, base, written: JSON.parse(textOf(text)) };
    }
  }
  return null;
}

/** Newest first. @param {Credentials} member @param {PeriodView[]} periods @returns {Promise<Kept[]>} */
export async function loadUnsent(member, periods) {
  /** @type {Kept[]} */
  const all = [];
  for (const encrypted of await recordStore(member).all(UNSENT)) {
    const text =
      encrypted instanceof Uint8Array && (await member.decrypt(/** @type {Bytes} */ (encrypted), PURPOSE));
    const kept = text
      ? JSON.parse(textOf(text))
      : text === null && (await openOlder(member, encrypted, periods));
    if (kept) all.push(kept);
  }
  return all.sort((a, b) => b.saved.localeCompare(a.saved));
}

/** @param {Credentials} member @param {Kept} kept */
export const discardUnsent = (member, { name }) => recordStore(member).remove(name);

/** The record of one form. */
export class Unsent {
  /** @type {Kept | undefined} */
  #kept;
  #saving = Promise.resolve();
  #isQueued = false;

  /** @param {Credentials} credentials @param {() => Typed | null} typed `null` if there is nothing to keep. */
  constructor(credentials, typed) {
    this.credentials = credentials;
    this.typed = typed;
  }

  /** Carries on from another record. Its own stays, and is returned. @param {Kept} kept */
  async continueFrom(kept) {
    await this.#saving;
    const own = this.#kept;
    this.#kept = kept;
    return own;
  }

  /** Keys that are typed while the disk is busy share the next write. */
  save() {
    if (this.#isQueued) return;
    this.#isQueued = true;
    const previous = this.#saving;
    this.#saving = attempt("failure", async () => {
      await previous.finally(() => (this.#isQueued = false));
      const typed = this.typed();
      if (!typed) return this.#remove();
      const kept = { ...typed, name: `${UNSENT} ${hex(randomBytes(8))}`, saved: new Date().toISOString() };
      const encrypted = await this.credentials.encrypt(bytesOf(JSON.stringify(kept)), PURPOSE);
      await recordStore(this.credentials).replace(this.#kept?.name, kept.name, encrypted);
      this.#kept = kept;
    });
  }

  async discard() {
    await this.#saving;
    await this.#remove();
  }

  async #remove() {
    if (this.#kept) await discardUnsent(this.credentials, this.#kept);
    this.#kept = undefined;
  }
}
