/** The declarations of `peerveil.benchmarking.protocols`. */

import { Problem } from "./problem.js";
import { rules } from "./rules.js";
import { UPGRADE } from "./versions.js";

/** @param {{ protocol: string }} programme */
export function protocolOf(programme) {
  const protocol = rules.protocols.find(({ name }) => name === programme.protocol);
  if (!protocol) {
    throw new Problem(
      `The programme names a protocol that this page does not know, so it is not used. ${UPGRADE}`,
      "protocol",
    );
  }
  return protocol;
}
