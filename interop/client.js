// Calls the conformance server's tools, or those of the records server, through the proxy, with an official TypeScript client.
// Usage: client.js (calls | results) SDK-MAJOR REVISION (URL KEY | COMMAND...)
import assert from "node:assert/strict";

import * as v2 from "@modelcontextprotocol/client";
import * as v2stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [scenario, sdk, revision, command, ...args] = process.argv.slice(2);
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

async function calls() {
  assert.match(JSON.stringify(await client.callTool({ name: "test_simple_text" })), /simple text/);
  const held = await client.callTool({ name: "test_image_content" });
  assert.equal(held.isError, true);
  assert.match(JSON.stringify(held.content), /repeat the same call/);
  await assert.rejects(client.callTool({ name: "test_audio_content" }), /this call is blocked/);
}

// A client throws if a result does not fit the output schema that it has listed.
async function results() {
  const fitting = await client.callTool({ name: "text" });
  assert.deepEqual(fitting.structuredContent, { card: "use [REDACTED:github_token]", owner: "kept" });
  assert.ok(!fitting.isError);
  for (const name of ["number", "pattern", "format", "planted"]) {
    const result = await client.callTool({ name });
    assert.equal(result.isError, true);
    assert.match(JSON.stringify(result), name === "planted" ? /Bridle withheld/ : /REDACTED.*kept/);
    assert.doesNotMatch(JSON.stringify(result), /ghp_|4111|Ignore/);
  }
  const [read] = (await client.readResource({ uri: "records:env" })).contents;
  assert.equal("blob" in read && atob(read.blob), "use [REDACTED:github_token]");
  await assert.rejects(client.readResource({ uri: "vault:keys" }), /Bridle blocked/);
}

const client = await connect();
assert.equal((await client.listTools()).tools.length, 5);
await (scenario === "calls" ? calls() : results());
await client.close();
console.log("guarded");
