/** Sealing something to oneself: AES-GCM, behind its random nonce. */

import { join, randomBytes } from "./bytes.js";

/** @import { Bytes } from "./types.js" */

const NONCE = 12;

/** @param {Bytes} material @param {HkdfParams | Pbkdf2Params} derivation */
export async function deriveCipher(material, derivation) {
  const key = await crypto.subtle.importKey("raw", material, derivation.name, false, ["deriveKey"]);
  return crypto.subtle.deriveKey(derivation, key, { name: "AES-GCM", length: 256 }, false, [
    "encrypt",
    "decrypt",
  ]);
}

/** @param {CryptoKey} cipher @param {Bytes} secret @param {Bytes} purpose */
export async function encrypt(cipher, secret, purpose) {
  const iv = randomBytes(NONCE);
  const mode = { name: "AES-GCM", iv, additionalData: purpose };
  return join(iv, new Uint8Array(await crypto.subtle.encrypt(mode, cipher, secret)));
}

/** `null` if it was encrypted with another key. @param {CryptoKey} cipher @param {Bytes} encrypted @param {Bytes} purpose */
export function decrypt(cipher, encrypted, purpose) {
  const mode = { name: "AES-GCM", iv: encrypted.subarray(0, NONCE), additionalData: purpose };
  return crypto.subtle.decrypt(mode, cipher, encrypted.subarray(NONCE)).then(
    (secret) => new Uint8Array(secret),
    () => null,
  );
}
