/** A member, with every check that `peerveil.member.member` makes of what the provider sends. */

import { Client } from "./client.js";
import { digestOf } from "./credentials.js";
import { makeDraft } from "./draft.js";
import { carryOver, keepReceipt, loadHistory } from "./history.js";
import { Problem, isProblem } from "./problem.js";
import { protocolOf } from "./protocols.js";
import { pack, plain } from "./record.js";
import { rules } from "./rules.js";
import { makeSubmission } from "./submission.js";
import { readDocument } from "./versions.js";

/** @import { Report } from "../report/types.js" */
/** @import { Credentials } from "./credentials.js" */
/** @import { Earlier, Past } from "./history.js" */
/** @import { Answers, Calendar, PeriodKeys, PeriodView, Profile, Programme, Receipt } from "./types.js" */
/** @typedef {{ view: PeriodView, programme: Programme, earlier: Earlier[], sent: Past | undefined }} OpenPeriod */

const PERIOD_NAMES = { year: /^\d{4}$/, quarter: /^\d{4}-Q[1-4]$/, month: /^\d{4}-(0[1-9]|1[0-2])$/ };

/** @type {(calendar: Calendar, period: string) => boolean} */
const hasPeriod = ({ every, first, last }, period) =>
  PERIOD_NAMES[every].test(period) && first <= period && period <= (last ?? period);

export class Member {
  /** @type {Map<string, Promise<Programme>>} */
  #programmes = new Map();

  /** @param {Credentials} credentials */
  constructor(credentials) {
    this.credentials = credentials;
    this.provider = new Client(credentials.stored.provider, credentials);
  }

  /** Registers first, if joining has not got that far. @returns {Promise<Profile>} */
  profile() {
    return this.provider.get("/v1/profile").catch((error) => {
      if (!isProblem(error, "state")) throw error;
      return this.provider.send("PUT", "/v1/registration", this.credentials.stored.introduction);
    });
  }

  /** @returns {Promise<PeriodView[]>} */
  async periods() {
    return (await this.provider.get("/v1/periods")).periods;
  }

  /** Only ever one that the authority has signed. @param {string} digest */
  programme(digest) {
    const programme = this.#programmes.get(digest) ?? this.#approvedProgramme(digest);
    this.#programmes.set(digest, programme);
    programme.catch(() => this.#programmes.delete(digest));
    return programme;
  }

  /** The period that takes submissions now, if any. @returns {Promise<OpenPeriod | null>} */
  async openPeriod() {
    const periods = await this.periods();
    const view = periods.find(({ state }) => state === "open");
    if (!view) return null;
    const programme = await this.programme(view.programme);
    if (!hasPeriod(programme.calendar, view.name)) {
      throw new Problem(
        `${view.name} is not in the programme's calendar. Tell the authority.`,
        "verification",
      );
    }
    const history = await this.#history(periods);
    const sent = history.find(({ period }) => period === view.name);
    const earlier = history.filter((past) => past !== sent).map((past) => carryOver(programme.kpis, past));
    return { view, programme, sent, earlier };
  }

  /**
   * Seals and sends answers, and keeps the receipt. The page may be hours old, so the period is read again.
   * @param {PeriodView} shown @param {Answers} given @param {{ sameAnswers: boolean, assumeChanged: boolean }} said
   */
  async submit(shown, given, { sameAnswers, assumeChanged }) {
    const open = await this.openPeriod();
    if (!open || open.view.name !== shown.name || open.view.programme !== shown.programme) {
      throw new Problem(`${shown.name} has closed, so nothing was sent. Wait for the next period.`, "state");
    }
    const { view, programme, earlier, sent } = open;
    const { answers, changed, sameAs } = makeDraft(programme.kpis, given, earlier, assumeChanged);
    if (sameAs && !sameAnswers) {
      throw new Problem(
        `These are exactly your answers for ${sameAs}, so nothing was sent. Confirm that they also hold for ${view.name}.`,
      );
    }
    const record = pack(programme.kpis, answers, changed);
    const sequence = (sent && !sent.leftOut ? sent.sequence : 0) + 1;
    const submission = await makeSubmission(this.credentials, await this.#periodKeys(view), record, sequence);
    const signed = await this.credentials.sign("submission", submission);
    const reply = await this.provider.send("PUT", `/v1/periods/${view.name}/submission`, signed);
    /** @type {Receipt} */
    const receipt = await this.credentials.verify(reply, "receipt", "provider");
    if (receipt.submission !== (await digestOf(signed))) {
      throw new Problem(
        "The receipt is for another submission. Send again, and tell the operator.",
        "verification",
      );
    }
    const kept = {
      format: /** @type {1} */ (1),
      receipt: reply,
      programme: view.programme,
      own_copy: submission.own_copy,
    };
    await keepReceipt(this.credentials, view.name, kept);
    return { ...receipt, kept };
  }

  /**
   * A group's release, by default the latest of one's own, with one's own answers merged in here.
   * @param {string} company @param {{ group?: string, until?: string }} wanted @returns {Promise<Report>}
   */
  async report(company, wanted) {
    const query = new URLSearchParams({ ...wanted, limit: String(rules.reported_periods) });
    const { group, own_group, releases } = await this.provider.get(`/v1/releases?${query}`);
    if (!releases.length) {
      throw new Problem(
        `${group.label} has no release yet. The first follows the close of a period.`,
        "not_found",
      );
    }
    const history = await this.#history(await this.periods());
    const entries = [];
    for (const { release: signed, counted } of releases) {
      const programme = await this.programme(readDocument(signed).programme);
      const protocol = protocolOf(programme);
      const [release] = await Promise.all(
        protocol.signers.map((signer) => this.credentials.verify(signed, "release", signer)),
      );
      if (!protocol.signers.includes("trustee")) await this.#checkProgrammeHolds(release, programme, history);
      const own = [...(history.find(({ period }) => period === release.period)?.answers ?? [])];
      const answers = Object.fromEntries(own.map(([name, value]) => [name, plain(value)]));
      entries.push({ programme, protocol, release, answers, counted });
    }
    return { company, group: group.label, own_group, entries };
  }

  /**
   * With no trustee to refuse a replaced programme, the authority is asked, unless an own copy shows that it has been.
   * @param {{ programme: string, period: string }} release @param {Programme} programme @param {Past[]} history
   */
  async #checkProgrammeHolds({ programme: digest, period }, { kpis }, history) {
    if (history.some((past) => past.period === period && past.kpis === kpis && past.answers)) return;
    const authority = new Client(this.credentials.stored.authority);
    await authority.get(`/v1/programmes/${encodeURIComponent(digest)}/periods/${encodeURIComponent(period)}`);
  }

  /** @param {PeriodView[]} periods */
  #history(periods) {
    return loadHistory(this.credentials, periods, (digest) => this.programme(digest));
  }

  /** @param {string} digest @returns {Promise<Programme>} */
  async #approvedProgramme(digest) {
    const signed = await this.provider.get(`/v1/programmes/${encodeURIComponent(digest)}`);
    const approval = await this.credentials.verify(signed, "programme", "authority");
    if (approval.digest !== digest) {
      throw new Problem(
        "The provider sent another programme than the period's. Tell the operator.",
        "verification",
      );
    }
    protocolOf(approval.programme); // refuses an unknown one
    return approval.programme;
  }

  /** @param {PeriodView} view @returns {Promise<PeriodKeys>} */
  async #periodKeys(view) {
    if (!view.opening) {
      throw new Problem(
        `${view.name} is waiting for the trustee's key. Try again in a few minutes.`,
        "state",
      );
    }
    const keys = await this.credentials.verify(view.opening, "period opening", "trustee");
    if (keys.period !== view.name || keys.programme !== view.programme) {
      throw new Problem(
        "The trustee's key is for another period or programme. Tell the authority.",
        "verification",
      );
    }
    return keys;
  }
}
