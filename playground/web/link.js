// A link carries both texts after its #, which a browser sends to no server: JSON, zipped, in base64url.
// The zip's checksum tells a link that was changed or cut short.
/** @import { Texts } from "./engine.js" */
import { fitsAnEditor } from "./editor.js";

/** The most that a link holds: characters as it is written, and bytes once it is unzipped. */
const most = { written: 64_000, unzipped: 250_000 };

const tooLarge = "That link holds more than the playground opens. Ask for the policy as a file.";
export const damaged = "That link is damaged, or was cut short. Ask for it again.";

/**
 * @param {Texts} texts
 * @returns {Promise<string>} It fails, with a message for people, on what unpack would refuse.
 */
export async function pack({ policy, session }) {
  const plain = new Blob([JSON.stringify({ policy, session })]);
  const zipped = await new Response(plain.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer();
  const base64 = btoa(Array.from(new Uint8Array(zipped), (byte) => String.fromCharCode(byte)).join(""));
  const packed = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  if (plain.size > most.unzipped || packed.length > most.written) throw new Error("This is too large for a link. Download the policy instead.");
  return packed;
}

/**
 * Reads what a stranger may have written.
 * @param {string} packed
 * @returns {Promise<Texts>} It fails with a message for people.
 */
export async function unpack(packed) {
  if (packed.length > most.written) throw new Error(tooLarge);
  let texts;
  try {
    texts = JSON.parse(await unzip(packed));
  } catch (cause) {
    throw new Error(cause instanceof RangeError ? tooLarge : damaged);
  }
  const { policy, session } = texts ?? {};
  if (typeof policy !== "string" || typeof session !== "string") throw new Error(damaged);
  if (!fitsAnEditor(policy) || !fitsAnEditor(session)) throw new Error(tooLarge);
  return { policy, session };
}

/**
 * Stops with a RangeError as soon as the limit is passed.
 * @param {string} packed
 */
async function unzip(packed) {
  const zipped = Uint8Array.from(atob(packed.replaceAll("-", "+").replaceAll("_", "/")), (char) => char.charCodeAt(0));
  const reader = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip")).getReader();
  const pieces = [];
  let size = 0;
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    size += next.value.length;
    if (size > most.unzipped) throw new RangeError();
    pieces.push(next.value);
  }
  return new Blob(pieces).text();
}
