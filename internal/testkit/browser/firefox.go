package browser

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/testkit"
)

// Keys that have no character, for Firefox.Type.
const (
	KeyBackspace = "\ue003"
	KeyTab       = "\ue004"
	KeyEnter     = "\ue007"
	KeyEscape    = "\ue00c"
)

// preferences send all but loopback to a proxy, on the port given, that refuses it.
const preferences = `
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.http_port", %[1]d);
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.ssl_port", %[1]d);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.proxy.failover_direct", false);
user_pref("network.dns.forceResolve", "127.0.0.1");
user_pref("network.trr.mode", 5);
user_pref("marionette.port", 0);
user_pref("browser.dom.window.dump.enabled", true);
user_pref("security.webauth.webauthn_enable_softtoken", true);
user_pref("security.webauth.webauthn_enable_usbtoken", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.newtab.preload", false);
user_pref("fission.autostart", false);
`

// A Firefox is a Firefox ESR with a new profile, which reaches loopback alone. It is for running a page's main flows
// in a second engine, and its methods are named as a Tab's are.
type Firefox struct {
	t      testing.TB
	driver *marionette
}

// OpenFirefox skips the test if there is no Firefox ESR. An uncaught exception in a page fails it.
func OpenFirefox(t testing.TB) *Firefox {
	t.Helper()
	testkit.Program(t, "firefox-esr")
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	profile := testkit.Folder(t, map[string]string{"user.js": fmt.Sprintf(preferences, proxy.Listener.Addr().(*net.TCPAddr).Port)})

	var output strings.Builder
	process := exec.Command("firefox-esr", "--headless", "--marionette", "--no-remote", "--profile", profile, "--window-size=1280,800")
	process.Env = []string{"HOME=" + profile, "PATH=" + os.Getenv("PATH"), "MOZ_CRASHREPORTER_DISABLE=1"}
	process.Stdout, process.Stderr = &output, &output
	process.WaitDelay = patience
	testkit.Must(t, process.Start())
	t.Cleanup(func() {
		_ = process.Process.Kill() // Its own processes end with it.
		_ = process.Wait()
		for line := range strings.Lines(output.String()) {
			if strings.HasPrefix(line, "JavaScript error: http") {
				t.Error(line)
			}
		}
	})

	var port []byte
	if !eventually(func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		return len(port) > 0
	}) {
		t.Fatal("Firefox did not start")
	}
	driver, err := dialMarionette(string(port))
	testkit.Must(t, err)
	t.Cleanup(func() { _ = driver.conn.Close() })
	f := &Firefox{t, driver}
	f.do("WebDriver:NewSession", parameters{"timeouts": parameters{"script": patience.Milliseconds()}}, nil)
	return f
}

func eventually(done func() bool) bool {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(25 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}

func (f *Firefox) do(command string, with parameters, value any) {
	f.t.Helper()
	testkit.Must(f.t, f.driver.call(command, with, value))
}

func (f *Firefox) eval(expression string, value any) error {
	return f.driver.call("WebDriver:ExecuteScript", parameters{"script": "return (" + expression + ")"}, value)
}

// Go loads a page.
func (f *Firefox) Go(url string) {
	f.t.Helper()
	f.do("WebDriver:Navigate", parameters{"url": url}, nil)
}

// Reload loads the page again.
func (f *Firefox) Reload() {
	f.t.Helper()
	f.do("WebDriver:Refresh", parameters{}, nil)
}

// Eval runs a JavaScript expression, and decodes its value, or that of its promise, into a pointer. Nil drops the value.
func (f *Firefox) Eval(expression string, value any) {
	f.t.Helper()
	testkit.Must(f.t, f.eval(expression, value))
}

// Text returns what the page shows.
func (f *Firefox) Text() (text string) {
	f.t.Helper()
	f.Eval("document.body.innerText", &text)
	return text
}

// Until waits, across loads of pages, for a JavaScript expression to be true.
func (f *Firefox) Until(expression string) {
	f.t.Helper()
	if !eventually(func() (ok bool) {
		return f.eval(`document.readyState === "complete" && Boolean(`+expression+")", &ok) == nil && ok
	}) {
		f.t.Fatalf("never true: %s\nthe page shows:\n%s", expression, f.Text())
	}
}

// See waits for the page to show a text.
func (f *Firefox) See(text string) {
	f.t.Helper()
	f.Until("document.body.innerText.includes(" + strconv.Quote(text) + ")")
}

// Click waits for an element that a CSS selector finds, and clicks it with the mouse.
func (f *Firefox) Click(selector string) {
	f.t.Helper()
	find := "document.querySelector(" + strconv.Quote(selector) + ")"
	f.Until(find + "?.checkVisibility()")
	var element map[string]string
	f.Eval(find, &element)
	const reference = "element-6066-11e4-a52e-4f735466cecf" // WebDriver's name for an element's id.
	f.do("WebDriver:ElementClick", parameters{"id": element[reference]}, nil)
}

// Reach gives the focus to the first control on show whose name has this text, once there is one.
func (f *Firefox) Reach(name string) {
	f.t.Helper()
	const focus = `[...document.querySelectorAll("a[href], button, input, select, textarea, summary, [tabindex]")].some(e =>
		e.tabIndex >= 0 && (e.ariaLabel ?? (e.labels?.[0] ?? e).innerText).includes(%q) && (e.focus(), e === document.activeElement))`
	f.Until(fmt.Sprintf(focus, name))
}

// Type sends keys to whatever has the focus. A newline is Enter.
func (f *Firefox) Type(keys string) {
	f.t.Helper()
	var actions []parameters
	for _, key := range strings.ReplaceAll(keys, "\n", KeyEnter) {
		actions = append(actions, parameters{"type": "keyDown", "value": string(key)}, parameters{"type": "keyUp", "value": string(key)})
	}
	f.do("WebDriver:PerformActions", parameters{"actions": []parameters{{"type": "key", "id": "keyboard", "actions": actions}}}, nil)
}

// Press reaches a button or a link, and presses Enter.
func (f *Firefox) Press(name string) {
	f.t.Helper()
	f.Reach(name)
	f.Type(KeyEnter)
}

// AddAuthenticator gives the browser a device that makes passkeys, and is unlocked whenever it is asked.
func (f *Firefox) AddAuthenticator() {
	f.t.Helper()
	f.do("WebAuthn:AddVirtualAuthenticator", parameters{
		"protocol": "ctap2", "transport": "internal", "hasResidentKey": true, "hasUserVerification": true, "isUserVerified": true,
	}, nil)
}
