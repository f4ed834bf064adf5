/** Criteria, the key file, and signing out. The last two work even when the provider refuses the key. */

import { hasKeyFile } from "../protocol/enrolment.js";
import { store } from "../protocol/store.js";
import { setUpCriteria } from "./criteria.js";
import { setUpKeyForm } from "./key_form.js";
import { attempt, byId, inputById, onAction, showView, startSignedIn } from "./ui.js";

/** The only copy of a key is not forgotten without a word. @param {boolean} saved */
function guardSignOut(saved) {
  byId("only-copy").hidden = saved;
  inputById("lose-key").required = !saved;
}

startSignedIn(async (member) => {
  setUpKeyForm(member.credentials, () => guardSignOut(true));
  guardSignOut(await hasKeyFile(member.credentials));
  onAction("sign-out-form", "sign-out-notice", async () => {
    await store.clear();
    new BroadcastChannel("signed out").postMessage(null);
    location.replace("/");
  });
  await attempt("criteria-notice", async () => setUpCriteria(member, await member.profile()));
  showView("company");
});
