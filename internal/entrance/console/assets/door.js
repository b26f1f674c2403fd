// The pages of someone who is not signed in.
import { ask, attempt, one, Refusal } from "./http.js";
import { enrol, sign } from "./passkey.js";

const alert = one("[role=alert]");

if (["127.0.0.1", "[::1]"].includes(location.hostname)) {
  location.hostname = "localhost"; // Browsers offer no passkeys at an IP address.
} else if (document.querySelector("#sign-in")) {
  offerSignIn(one("#sign-in"));
} else if (document.querySelector("#enrol")) {
  offerEnrolment(one("#enrol"));
}

/** @param {HTMLElement} button */
function offerSignIn(button) {
  button.onclick = () => attempt(button, alert, async () => {
    await sign("/console/challenge", "/console/sign-in", {});
    location.replace(button.dataset.then ?? "/console/"); // It has no fragment, so it is loaded even if it is this page.
  });
}

/** @param {HTMLElement} button */
function offerEnrolment(button) {
  const token = location.hash.slice(1);
  onhashchange = () => location.reload();
  attempt(button, alert, async () => {
    /** @type {import("./passkey.js").Invitee} */
    const invitee = await (await ask("/console/invitation", { token })).json();
    if (invitee.origin !== location.origin) throw new Refusal(`This link was made for ${invitee.origin}. Open it there, or ask for another.`, 400);
    one("#name").textContent = invitee.name;
    one("#invited").hidden = false;
    button.onclick = () => attempt(button, alert, async () => {
      await enrol(token, invitee);
      location.replace("/console/");
    });
  });
}
