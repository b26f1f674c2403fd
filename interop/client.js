// Calls the conformance server's tools through the proxy, with an official TypeScript client.
// Usage: client.js SDK-MAJOR REVISION (URL KEY | COMMAND...)
import assert from "node:assert/strict";

import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [sdk, revision, command, ...args] = process.argv.slice(2);
const who = { name: "test", version: "1" };
const url = command.startsWith("http://") ? new URL(command) : undefined;
const keyed = { requestInit: { headers: { Authorization: `Bearer ${args[0]}` } } };

async function connect() {
  if (sdk === "1") {
    const client = new Client(who);
    await client.connect(url ? new StreamableHTTPClientTransport(url, keyed) : new StdioClientTransport({ command, args }));
    return client;
  }
  const client = new v2.Client(who, { versionNegotiation: { mode: revision === "2026-07-28" ? { pin: revision } : "legacy" } });
  await client.connect(url ? new v2.StreamableHTTPClientTransport(url, keyed) : new v2stdio.StdioClientTransport({ command, args }));
  assert.equal(client.getNegotiatedProtocolVersion(), revision);
  return client;
}

const client = await connect();
assert.equal((await client.listTools()).tools.length, 5);
assert.match(JSON.stringify(await client.callTool({ name: "test_simple_text" })), /simple text/);
const held = await client.callTool({ name: "test_image_content" });
assert.equal(held.isError, true);
assert.match(JSON.stringify(held.content), /repeat the same call/);
await assert.rejects(client.callTool({ name: "test_audio_content" }), /this call is blocked/);
await client.close();
console.log("guarded");
