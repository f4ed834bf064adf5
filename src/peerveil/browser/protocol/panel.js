/** The three computing organisations and their keys, as `peerveil.identity.panel` and `period_keys` check them. */

import { context, fromBase64url, hexDigest } from "./bytes.js";
import { digestOf } from "./credentials.js";
import { notUsed } from "./problem.js";
import { rules } from "./rules.js";
import { readDocument } from "./versions.js";

/** @import { Credentials } from "./credentials.js" */
/** @import { Bytes, Cosigned, Party, Signed, SignedKeys } from "./types.js" */
/** @typedef {{ programme: string, period: string, panel: Panel, bySeat: Bytes[], digest: string }} PeriodKeys */

export class Panel {
  /**
   * 1. Each seat has a certificate of its own role,
   * 2. no key has two seats, and
   * 3. all three signed.
   * @param {Credentials} member @param {Cosigned} cosigned
   */
  static async verify(member, cosigned) {
    /** @type {{ number: number, seats: Party[] }} */
    const { number, seats } = readDocument(cosigned);
    const holders = await Promise.all(seats.map(({ certificate }) => member.holderOf(certificate)));
    if (
      holders.length !== rules.seats.length ||
      holders.some(({ role }, seat) => role !== rules.seats[seat].role)
    ) {
      throw notUsed("The panel does not seat the provider, the authority's trustee and an invited trustee"); // 1
    }
    if (new Set(holders.map(({ encodedKey }) => encodedKey)).size < holders.length) {
      throw notUsed("The panel seats one key twice"); // 2
    }
    const parts = seats.flatMap(({ name, certificate }) => [name, fromBase64url(certificate)]);
    const panel = new Panel(
      member,
      number,
      seats,
      await hexDigest(context("panel digest", String(number), ...parts)),
    );
    await panel.verifyFromAll(cosigned, "panel"); // 3
    return panel;
  }

  #member;

  /** @param {Credentials} member @param {number} number @param {Party[]} seats @param {string} digest */
  constructor(member, number, seats, digest) {
    this.#member = member;
    this.number = number;
    this.seats = seats;
    this.digest = digest;
  }

  /** @param {number} seat */
  describe(seat) {
    return `${rules.seats[seat].title} (${this.seats[seat].name})`;
  }

  /** The document, if the party in that seat signed it. @param {number} seat @param {Signed} signed @param {string} kind */
  async verifyFrom(seat, signed, kind) {
    if (signed.certificate !== this.seats[seat].certificate) {
      throw notUsed(`The ${kind} was not signed by ${this.describe(seat)}`);
    }
    return this.#member.verify(signed, kind, rules.seats[seat].role);
  }

  /** The document, if it bears the three signatures in the order of the seats. @param {Cosigned} cosigned @param {string} kind */
  async verifyFromAll({ body, signatures }, kind) {
    if (signatures?.length !== this.seats.length) {
      throw notUsed(`The ${kind} lacks the signature of one of the three organisations`);
    }
    // The body comes last, so that no signature can bring a text of its own.
    const [content] = await Promise.all(
      this.seats.map((_, seat) => this.verifyFrom(seat, { ...signatures[seat], body }, kind)),
    );
    return content;
  }
}

/**
 * A member seals to nothing less than three keys for this period, under a verified panel.
 * @param {Credentials} member @param {SignedKeys} signed @param {string} programme @param {string} period
 * @returns {Promise<PeriodKeys>}
 */
export async function verifyKeys(member, signed, programme, period) {
  const panel = await Panel.verify(member, signed.panel);
  if (signed.keys.length !== panel.seats.length)
    throw notUsed(`${period} lacks the key of one of the three organisations`);
  const [bySeat, digests] = [/** @type {Bytes[]} */ ([]), /** @type {string[]} */ ([])];
  for (const seat of panel.seats.keys()) {
    const key = await panel.verifyFrom(seat, signed.keys[seat], "period key");
    if (key.programme !== programme || key.period !== period || key.panel !== panel.digest) {
      throw notUsed(`The key of ${panel.describe(seat)} is for another period, programme or panel`);
    }
    bySeat.push(fromBase64url(key.key));
    digests.push(await digestOf(signed.keys[seat]));
  }
  return { programme, period, panel, bySeat, digest: await hexDigest(context("period keys", ...digests)) };
}
