/** An expected failure. Its message names the cause and the next step, and is shown as it stands. */
export class Problem extends Error {
  /** @param {string} message @param {string} kind As in the API's failures, such as "not_found". */
  constructor(message, kind = "input") {
    super(message);
    this.kind = kind;
  }
}

/** Something that a server sent fails a check. @param {string} fault */
export const notUsed = (fault) =>
  new Problem(`${fault}, so it is not used. Tell the operator and the authority.`, "verification");

/** @type {(error: unknown, ...kinds: string[]) => boolean} */
export const isProblem = (error, ...kinds) => error instanceof Problem && kinds.includes(error.kind);
