/** Where this page is, and which addresses it may call, as `peerveil.transport.addresses` says. */

import { Problem } from "./problem.js";

/** Otherwise the provider has served it. */
export const FROM_DISK = location.protocol === "file:";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** The address as a browser writes it, if it is safe to use. @param {string} address */
export function origin(address) {
  const url = URL.parse(address);
  if (!url || url.href !== `${url.origin}/` || !/^https?:$/.test(url.protocol)) {
    throw new Problem(`${address} is not a server's address. Tell the authority.`);
  }
  if (url.protocol === "http:" && !LOOPBACK.test(url.hostname)) {
    throw new Problem(`${address} is plain HTTP, which is allowed on loopback only. Tell the authority.`);
  }
  return url.origin;
}

/** A served page gives its provider a key for no other platform. @param {string} provider */
export const isOurs = (provider) => FROM_DISK || provider === location.origin;
