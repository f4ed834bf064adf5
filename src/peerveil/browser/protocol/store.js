/**
 * What this browser keeps: the key, and receipts and unsent answers, which are encrypted with it.
 *
 * Every page that is opened from disk may share one storage. There the key stays in this tab's memory.
 */

import { FROM_DISK } from "./addresses.js";
import { Problem } from "./problem.js";

/** @import { Credentials } from "./credentials.js" */

const NAME = "peerveil";

/**
 * Resolves once the change is on disk, so that a key is safe before an invitation is spent on it.
 * @param {string} database @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => IDBRequest} act @returns {Promise<any>}
 */
function transact(database, mode, act) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(database);
    opening.onupgradeneeded = () => opening.result.createObjectStore(NAME);
    opening.onerror = reject;
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(NAME, mode, { durability: "strict" });
      const request = act(transaction.objectStore(NAME));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = reject;
      opening.result.close();
    };
  }).catch(() => {
    throw new Problem(
      "This browser cannot store anything for this site. Allow site data, or free some disk space.",
    );
  });
}

/** @param {string} database */
const lasting = (database) => ({
  /** @param {string} name */
  get: (name) => transact(database, "readonly", (entries) => entries.get(name)),
  /** @param {string} prefix */
  all: (prefix) =>
    transact(database, "readonly", (entries) => entries.getAll(IDBKeyRange.bound(prefix, `${prefix}\uffff`))),
  /** @param {string} name @param {unknown} value */
  put: (name, value) => transact(database, "readwrite", (entries) => entries.put(value, name)),
  /** In one step. @param {string | undefined} old @param {string} name @param {unknown} value */
  replace: (old, name, value) =>
    transact(database, "readwrite", (entries) => {
      if (old) entries.delete(old);
      return entries.put(value, name);
    }),
  /** @param {string} name */
  remove: (name) => transact(database, "readwrite", (entries) => entries.delete(name)),
  clear: () => transact(database, "readwrite", (entries) => entries.clear()),
});

/** @returns {Omit<ReturnType<typeof lasting>, "all" | "replace">} */
function inMemory() {
  const entries = new Map();
  return {
    get: async (name) => entries.get(name),
    put: async (name, value) => entries.set(name, value),
    remove: async (name) => entries.delete(name),
    clear: async () => entries.clear(),
  };
}

export const keyStore = FROM_DISK ? inMemory() : lasting(NAME);

/** For what is encrypted. On disk, several companies' may lie side by side. @param {Credentials} member */
export const recordStore = ({ pseudonym }) => lasting(FROM_DISK ? `${NAME} ${pseudonym}` : NAME);
