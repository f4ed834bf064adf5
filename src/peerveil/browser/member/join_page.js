/** From the invitation's link to a saved key file. */

import { enrol, readInvitation } from "../protocol/enrolment.js";
import { Member } from "../protocol/member.js";
import { setUpCriteria } from "./criteria.js";
import { setUpKeyForm } from "./key_form.js";
import { attempt, byId, inputById, onAction, showView, start } from "./ui.js";

let link = "";

/** The secret leaves the address bar at once, so that it is not bookmarked or shown. A reload keeps it. */
function takeLink() {
  link = location.hash || (history.state ?? "");
  history.replaceState(link, "", location.pathname);
}

/** Without a whole link, the page asks for one. */
function checkLink() {
  byId("link-field").hidden = false;
  if (link) readInvitation(link);
  byId("link-field").hidden = Boolean(link);
}

takeLink();
start((present) => {
  byId("replacing").hidden = !present;
  showView("welcome");
  attempt("join-notice", checkLink);
  addEventListener("hashchange", () => {
    if (location.hash === "#content") return;
    takeLink();
    attempt("join-notice", checkLink);
  });

  // Only ever on a click: mail scanners open links, and some run their scripts.
  onAction("join-form", "join-notice", async () => {
    const member = new Member(
      await enrol(readInvitation(byId("link-field").hidden ? link : inputById("link").value)),
    );
    await setUpCriteria(member, await member.profile());
    setUpKeyForm(member.credentials, () => {
      byId("save-key").classList.remove("primary");
      byId("finish").hidden = false;
      byId("finish").focus();
    });
    showView("confirm");
  });
  byId("confirmed").onclick = () => showView("keep");
});
