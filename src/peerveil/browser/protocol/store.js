/** What this browser keeps: the credentials, receipts, and answers only ever encrypted. */

import { Problem } from "./problem.js";

const NAME = "peerveil";

/**
 * Resolves once the change is on disk, so that a key is safe before an invitation is spent on it.
 * @param {IDBTransactionMode} mode @param {(store: IDBObjectStore) => IDBRequest} act @returns {Promise<any>}
 */
function transact(mode, act) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(NAME);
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

export const store = {
  /** @param {string} name */
  get: (name) => transact("readonly", (entries) => entries.get(name)),
  /** @param {string} prefix */
  all: (prefix) =>
    transact("readonly", (entries) => entries.getAll(IDBKeyRange.bound(prefix, `${prefix}\uffff`))),
  /** @param {string} name @param {unknown} value */
  put: (name, value) => transact("readwrite", (entries) => entries.put(value, name)),
  /** @param {string} name */
  remove: (name) => transact("readwrite", (entries) => entries.delete(name)),
  clear: () => transact("readwrite", (entries) => entries.clear()),
};
