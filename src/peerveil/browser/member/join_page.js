/** From the invitation's link to a saved key file. */

import { enrol, hasKeyFile, readInvitation } from "../protocol/enrolment.js";
import { Member } from "../protocol/member.js";
import { setUpCriteria } from "./criteria.js";
import { guardClosing, setUpKeyForm } from "./key_form.js";
import { rename } from "./navigation.js";
import { attempt, byId, inputById, onAction, showView } from "./ui.js";

/** @param {import("./navigation.js").Visit} visit */
export function joinPage({ member: present, address }) {
  // The secret leaves the address bar at once, so that it is not bookmarked or shown. A reload keeps it.
  const token = address.hash || history.state;
  rename("/join", token);
  const link = token && `${location.origin}/join${token}`;

  byId("replacing").hidden = !present;
  if (present) document.getElementById("renewing")?.remove();
  showView("welcome");
  byId("link-field").hidden = false;
  attempt("join-notice", () => {
    if (link) readInvitation(link);
    byId("link-field").hidden = Boolean(link);
  });

  // Only ever on a click: mail scanners open links, and some run their scripts.
  onAction("join-form", "join-notice", async () => {
    const invitation = readInvitation(byId("link-field").hidden ? link : inputById("link").value);
    guardClosing(true); // the invitation may be spent even if the reply is lost
    const member = new Member(await enrol(invitation));
    guardClosing(!(await hasKeyFile(member.credentials)));
    await setUpCriteria(member, await member.profile());
    setUpKeyForm(member.credentials, () => {
      byId("save-key").classList.remove("primary");
      byId("finish").hidden = false;
      byId("finish").focus();
    });
    showView("confirm");
  });
  byId("confirmed").onclick = () => showView("keep");
}
