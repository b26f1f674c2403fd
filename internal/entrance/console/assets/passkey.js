import { ask } from "./http.js";

/** @param {ArrayBuffer} bytes */
const encode = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

/** @param {string} text */
const decode = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

/** @param {string} text */
const hash = (text) => crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));

/**
 * @param {string[]} ids
 * @returns {PublicKeyCredentialDescriptor[]}
 */
const describe = (ids) => ids.map((id) => ({ type: "public-key", id: decode(id) }));

/** @typedef {{name: string, origin: string, user: string, has: string[]}} Invitee */

/**
 * Makes a passkey for a link, and enrols it.
 * @param {string} token
 * @param {Invitee} invitee
 */
export async function enrol(token, { name, user, has }) {
  const credential = /** @type {PublicKeyCredential} */ (await navigator.credentials.create({
    publicKey: {
      challenge: await hash(token),
      rp: { name: "Bridle" },
      user: { id: decode(user), name, displayName: name },
      pubKeyCredParams: [-7, -8, -257].map((alg) => ({ type: "public-key", alg })), // ES256, EdDSA, RS256
      authenticatorSelection: { residentKey: "required", userVerification: "required" },
      excludeCredentials: describe(has),
    },
  }));
  const { id, type } = credential;
  const made = /** @type {AuthenticatorAttestationResponse} */ (credential.response);
  const response = { clientDataJSON: encode(made.clientDataJSON), attestationObject: encode(made.attestationObject) };
  await ask("/console/enrol", { token, credential: { id, rawId: id, type, response } });
}

/**
 * Gets a statement from one address, has a passkey sign its hash, and takes both to another.
 * @param {string} from
 * @param {string} to
 * @param {object} choice What the person chose. It goes to both.
 */
export async function sign(from, to, choice) {
  /** @type {{statement: string, allow: string[]}} */
  const { statement, allow } = await (await ask(from, choice)).json();
  const credential = /** @type {PublicKeyCredential} */ (await navigator.credentials.get({
    publicKey: { challenge: await hash(statement), allowCredentials: describe(allow), userVerification: "required", timeout: 120_000 },
  }));
  const signed = /** @type {AuthenticatorAssertionResponse} */ (credential.response);
  const assertion = {
    credentialId: credential.id,
    authenticatorData: encode(signed.authenticatorData),
    clientDataJSON: encode(signed.clientDataJSON),
    signature: encode(signed.signature),
  };
  await ask(to, { ...choice, statement, assertion });
}

/**
 * Signs the answer to a request or a change.
 * @param {string} path
 * @param {object} choice
 */
export const signAnswer = (path, choice) => sign(`${path}/statement`, `${path}/answer`, choice);
