// Stands in for a passkey, for a newcomer who has no authenticator or wants no passkey for a
// throwaway server. The key is in the browser's storage, so a real server never offers this.

const stored = "bridle-demo-key";

/** @param {...(ArrayLike<number> | ArrayBuffer)} parts */
const join = (...parts) => Uint8Array.from(parts.flatMap((part) => [...new Uint8Array(part)])).buffer;
/** @param {string} text */
const utf8 = (text) => new TextEncoder().encode(text);
/** @param {BufferSource} bytes */
const hash = (bytes) => crypto.subtle.digest("SHA-256", bytes);

/** @param {JsonWebKey} key */
function standIn(key) {
  // The public key is also the credential's id.
  const id = key.x ?? "";
  const publicKey = Uint8Array.from(atob(id.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));

  /** @param {string} type @param {BufferSource | undefined} bytes */
  function clientData(type, bytes) {
    const base64 = btoa(String.fromCharCode(...new Uint8Array(/** @type {ArrayBuffer} */ (bytes))));
    const challenge = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
    return utf8(JSON.stringify({ type, challenge, origin: location.origin })).buffer;
  }
  /** @param {number} flags */
  const authenticatorData = async (flags) => join(await hash(utf8(location.hostname)), [flags, 0, 0, 0, 0]);

  navigator.credentials.create = async (options) => {
    // In CBOR: an Ed25519 key, and {"fmt": "none", "attStmt": {}, "authData": data}.
    const cose = join([0xa4, 1, 1, 3, 0x27, 0x20, 6, 0x21, 0x58, 32], publicKey);
    const data = join(await authenticatorData(0x45), new Uint8Array(16), [0, 32], publicKey, cose);
    const attestationObject = join([0xa3, 0x63], utf8("fmt"), [0x64], utf8("none"), [0x67], utf8("attStmt"), [0xa0, 0x68], utf8("authData"), [0x58, data.byteLength], data);
    return { id, type: "public-key", response: { clientDataJSON: clientData("webauthn.create", options?.publicKey?.challenge), attestationObject } };
  };
  navigator.credentials.get = async (options) => {
    const response = { clientDataJSON: clientData("webauthn.get", options?.publicKey?.challenge), authenticatorData: await authenticatorData(0x05) };
    const signer = await crypto.subtle.importKey("jwk", key, "Ed25519", false, ["sign"]);
    const signature = await crypto.subtle.sign("Ed25519", signer, join(response.authenticatorData, await hash(response.clientDataJSON)));
    return { id, type: "public-key", response: { ...response, signature } };
  };
}

// A key is for one demo, whose address another may have later.
const button = document.querySelector("#stand-in");
const kept = localStorage.getItem(stored);
if (kept && !button) standIn(JSON.parse(kept));
document.querySelector("#enrol")?.addEventListener("click", (event) => event.isTrusted && localStorage.removeItem(stored));

button?.addEventListener("click", async () => {
  const pair = /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey("Ed25519", true, ["sign", "verify"]));
  const key = await crypto.subtle.exportKey("jwk", pair.privateKey);
  localStorage.setItem(stored, JSON.stringify(key));
  standIn(key);
  document.getElementById("enrol")?.click();
});
