// An OpenID Connect provider for signon_test.go. It reads its people from people.json at each request, and asks for no password.
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { once } from "node:events";
import Provider, { interactionPolicy } from "oidc-provider";

const [redirect, secret] = process.argv.slice(2);

/** @param {string} name @returns {string[] | undefined} */
const groupsOf = (name) => JSON.parse(readFileSync("people.json", "utf8"))[name];

const server = createServer({ cert: readFileSync("cert.pem"), key: readFileSync("key.pem") }).listen(0, "127.0.0.1");
await once(server, "listening");
const url = `https://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`;

const policy = interactionPolicy.base();
policy.get("login")?.checks.add(new interactionPolicy.Check("removed", "The account is gone", ({ oidc }) => !oidc.account));

const provider = new Provider(url, {
  interactions: { policy },
  clients: [{ client_id: "bridle", client_secret: secret, redirect_uris: [redirect] }],
  claims: { email: ["email"], groups: ["groups"] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  findAccount(_, sub) {
    const groups = groupsOf(sub);
    return groups && { accountId: sub, claims: () => ({ sub, email: `${sub}@corp.example`, groups }) };
  },
  // The console is the company's own, so nobody is asked to consent.
  async loadExistingGrant({ oidc }) {
    if (!oidc.account) return undefined;
    const grant = new provider.Grant({ clientId: "bridle", accountId: oidc.account.accountId });
    grant.addOIDCScope("openid email groups");
    await grant.save();
    return grant;
  },
});

const serve = provider.callback();
server.on("request", async (request, response) => {
  const { pathname, searchParams } = new URL(request.url ?? "", url);
  if (!pathname.startsWith("/interaction/")) return serve(request, response);
  const accountId = searchParams.get("name");
  if (accountId && groupsOf(accountId)) return provider.interactionFinished(request, response, { login: { accountId } });
  response.setHeader("Content-Type", "text/html");
  response.end(`<!doctype html><title>Provider</title><form><label>Your name at work <input name="name"></label></form>`);
});
console.log(JSON.stringify({ url }));
