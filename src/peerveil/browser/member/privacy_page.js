/** Who can see what. While it knows of no platform, the page describes every protocol and policy. */

import { FROM_DISK } from "../protocol/addresses.js";
import { Client } from "../protocol/client.js";
import { byId, show } from "./ui.js";

/** @import { Member } from "../protocol/member.js" */
/** @typedef {{ authority: string, protocol: string, min_answers: number, figures?: string }} Platform */

/** From disk, only what the authority has signed. @param {Member | null} member @returns {Promise<Platform | null>} */
async function platformOf(member) {
  if (!FROM_DISK) return new Client(location.origin).get("/v1/platform");
  const latest = (await member?.periods())?.at(-1);
  if (!member || !latest) return null;
  const { protocol, policy } = await member.programme(latest.programme);
  return { ...policy, authority: member.credentials.stored.authority, protocol };
}

/** @param {import("./navigation.js").Visit} visit */
export async function privacyPage({ member }) {
  const platform = await platformOf(member);
  if (!platform) return;
  show("authority", `The authority of this platform is at ${platform.authority}.`);
  show("min-answers", platform.min_answers);
  for (const part of byId("page").querySelectorAll("[data-protocol], [data-unless-known]")) {
    if (part.getAttribute("data-protocol") !== platform.protocol) part.remove();
  }
  for (const part of byId("page").querySelectorAll("[data-figures]")) {
    if (part.getAttribute("data-figures") !== (platform.figures ?? "protected")) part.remove();
  }
}
