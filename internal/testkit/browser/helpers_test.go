package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// serve returns the address of a page, by the name localhost, which passkeys need.
func serve(t *testing.T, body string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><html lang="en"><title>Test</title>`+body)
	}))
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
}

func TestAxeFindsWhatOnlyTheDarkShows(t *testing.T) {
	b := Open(t)
	b.Go(serve(t, `<style>body { background: #fff } @media (prefers-color-scheme: dark) { body { background: #111 } }</style><p>Some words`))
	if found := b.inaccessible(); len(found) != 1 || !strings.HasPrefix(found[0], "dark: color-contrast") {
		t.Errorf("found %q", found)
	}
}

func TestFirefoxMakesAndUsesAPasskey(t *testing.T) {
	f := OpenFirefox(t)
	f.AddAuthenticator()
	f.Go(serve(t, `<label>Name <input id="who"></label> <button id="enrol">Enrol</button> <button id="use">Sign in</button> <p id="said"></p>
	<script>
	const challenge = new Uint8Array(32), userVerification = "required";
	enrol.onclick = async () => {
		await navigator.credentials.create({publicKey: {
			challenge, rp: {name: "Test"}, user: {id: new TextEncoder().encode(who.value), name: "n", displayName: "n"},
			pubKeyCredParams: [{type: "public-key", alg: -7}], authenticatorSelection: {residentKey: "required", userVerification},
		}});
		said.textContent = "Enrolled";
	};
	use.onclick = async () => {
		const {response} = await navigator.credentials.get({publicKey: {challenge, userVerification}});
		said.textContent = "Signed in as " + new TextDecoder().decode(response.userHandle);
	};
	</script>`))
	f.Reach("Name")
	f.Type("Approver 1x" + KeyBackspace)
	f.Click("#enrol")
	f.See("Enrolled")
	f.Reload()
	f.Press("Sign in")
	f.See("Signed in as Approver 1")
}
