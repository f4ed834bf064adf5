/** Sealing to another party: HPKE (RFC 9180) in base mode, with X25519, HKDF-SHA256 and AES-128-GCM. */

import { bigEndian, fromBase64url, fromHex, join } from "./bytes.js";

/** @import { Bytes } from "./types.js" */

const KEM = join("KEM", bigEndian(0x20, 2));
const SUITE = join("HPKE", bigEndian(0x20, 2), bigEndian(1, 2), bigEndian(1, 2));
const BASE_MODE = Uint8Array.of(0);
const NO_SALT = new Uint8Array(32);
const SPKI_X25519 = fromHex("302a300506032b656e032100");

// WebCrypto's HKDF cannot extract or expand alone, so both are written as the HMAC that they are.
/** @param {Bytes} key @param {Bytes} message */
async function hmac(key, message) {
  const imported = await crypto.subtle.importKey("raw", key, { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  return new Uint8Array(await crypto.subtle.sign("HMAC", imported, message));
}

/** @type {(suite: Bytes, salt: Bytes, label: string, material: Bytes | "") => Promise<Bytes>} */
const extract = (suite, salt, label, material) => hmac(salt, join("HPKE-v1", suite, label, material));

/** One block. @type {(suite: Bytes, key: Bytes, label: string, info: Bytes, size: number) => Promise<Bytes>} */
const expand = async (suite, key, label, info, size) =>
  (await hmac(key, join(bigEndian(size, 2), "HPKE-v1", suite, label, info, Uint8Array.of(1)))).slice(0, size);

export async function newEphemeralKey() {
  return /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey("X25519", false, ["deriveBits"]));
}

/** Section 4.1. WebCrypto refuses a shared value of zero. @param {Bytes} recipient @param {CryptoKeyPair} ephemeral */
async function encapsulate(recipient, ephemeral) {
  // Firefox 130 neither imports nor exports raw keys, and WebKitGTK refuses one SPKI in 256.
  const theirs = await crypto.subtle
    .importKey("raw", recipient, "X25519", false, [])
    .catch(() => crypto.subtle.importKey("spki", join(SPKI_X25519, recipient), "X25519", false, []));
  const shared = await crypto.subtle.deriveBits(
    { name: "X25519", public: theirs },
    ephemeral.privateKey,
    256,
  );
  const enc = fromBase64url((await crypto.subtle.exportKey("jwk", ephemeral.publicKey)).x ?? "");
  const key = await extract(KEM, NO_SALT, "eae_prk", new Uint8Array(shared));
  return { enc, sharedSecret: await expand(KEM, key, "shared_secret", join(enc, recipient), 32) };
}

/** Section 5.1. @param {Bytes} sharedSecret @param {Bytes} info */
async function keySchedule(sharedSecret, info) {
  const schedule = join(
    BASE_MODE,
    await extract(SUITE, NO_SALT, "psk_id_hash", ""),
    await extract(SUITE, NO_SALT, "info_hash", info),
  );
  const secret = await extract(SUITE, sharedSecret, "secret", "");
  return {
    key: await expand(SUITE, secret, "key", schedule, 16),
    nonce: await expand(SUITE, secret, "base_nonce", schedule, 12),
  };
}

/** @param {Bytes} secret @param {Bytes} recipient @param {Bytes} purpose */
export async function seal(secret, recipient, purpose, newKey = newEphemeralKey) {
  const { enc, sharedSecret } = await encapsulate(recipient, await newKey());
  const { key, nonce } = await keySchedule(sharedSecret, purpose);
  const cipher = await crypto.subtle.importKey("raw", key, "AES-GCM", false, ["encrypt"]);
  return join(
    enc,
    new Uint8Array(await crypto.subtle.encrypt({ name: "AES-GCM", iv: nonce }, cipher, secret)),
  );
}
