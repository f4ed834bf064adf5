/** What is written in the form outlives the page, encrypted with the member's key. */

import { bytesOf, context, textOf } from "../protocol/bytes.js";
import { recordStore } from "../protocol/store.js";
import { attempt } from "./ui.js";

/** @import { Credentials } from "../protocol/credentials.js" */
/** @import { OpenPeriod } from "../protocol/member.js" */
/** @import { Written } from "../reading/answers.js" */

const UNSENT = "unsent answers";

export class Unsent {
  #saving = Promise.resolve();
  #isQueued = false;

  /** @param {Credentials} credentials @param {OpenPeriod} period @param {() => [string, Written][]} written */
  constructor(credentials, { view, sent }, written) {
    this.credentials = credentials;
    this.written = written;
    this.store = recordStore(credentials);
    // Bound to the last submission too, so that a colleague's later one is shown instead.
    this.purpose = context(UNSENT, view.programme, view.name, String(sent?.sequence ?? 0));
  }

  /** @returns {Promise<Map<string, Written> | null>} */
  async load() {
    const encrypted = await this.store.get(UNSENT);
    const unsent = encrypted && (await this.credentials.decrypt(encrypted, this.purpose));
    return unsent ? new Map(JSON.parse(textOf(unsent))) : null;
  }

  /** Keys that are typed while the disk is busy share the next write. */
  save() {
    if (this.#isQueued) return;
    this.#isQueued = true;
    const previous = this.#saving;
    this.#saving = attempt("failure", async () => {
      await previous.finally(() => (this.#isQueued = false));
      const unsent = bytesOf(JSON.stringify(this.written()));
      await this.store.put(UNSENT, await this.credentials.encrypt(unsent, this.purpose));
    });
  }

  async discard() {
    await this.#saving;
    await this.store.remove(UNSENT);
  }
}
