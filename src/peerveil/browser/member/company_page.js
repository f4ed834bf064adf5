/** Criteria, the key file, and signing out. The last two work even when the provider refuses the key. */

import { hasKeyFile } from "../protocol/enrolment.js";
import { keyStore, recordStore } from "../protocol/store.js";
import { setUpCriteria } from "./criteria.js";
import { guardClosing, setUpKeyForm } from "./key_form.js";
import { attempt, byId, inputById, onAction, showView } from "./ui.js";

/** The only copy of a key is not forgotten without a word. @param {boolean} saved */
function guardSignOut(saved) {
  byId("only-copy").hidden = saved;
  inputById("lose-key").required = !saved;
}

/** @param {import("./navigation.js").MemberVisit} visit */
export async function companyPage({ member }) {
  setUpKeyForm(member.credentials, () => guardSignOut(true));
  guardSignOut(await hasKeyFile(member.credentials));
  onAction("sign-out-form", "sign-out-notice", async () => {
    await recordStore(member.credentials).clear();
    await keyStore.clear();
    guardClosing(false);
    new BroadcastChannel("signed out").postMessage(null); // main.js hears it in this tab too
  });
  await attempt("criteria-notice", async () => setUpCriteria(member, await member.profile()));
  showView("company");
}
