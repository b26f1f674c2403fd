// Package browser drives Chromium in tests, by keyboard as a person would.
package browser

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bridle/bridle/internal/testkit"
)

// patience bounds a wait that would otherwise never end. It measures nothing.
const patience = time.Minute

// A Tab is a browser of its own, with no cookies. It reaches loopback alone.
type Tab struct {
	t   testing.TB
	Ctx context.Context
}

// Open skips the test if there is no Chromium. An uncaught exception, or a breach of the
// page's content security policy, fails it. It also trusts the certificates that are given.
func Open(t testing.TB, trusted ...*x509.Certificate) *Tab {
	t.Helper()
	testkit.Program(t, "chromium")
	var keys []string
	for _, certificate := range trusted {
		sum := sha256.Sum256(certificate.RawSubjectPublicKeyInfo)
		keys = append(keys, base64.StdEncoding.EncodeToString(sum[:]))
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"), chromedp.DisableGPU, chromedp.WindowSize(1280, 800), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("ignore-certificate-errors-spki-list", strings.Join(keys, ",")),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"))...)
	ctx, cancel := chromedp.NewContext(allocator)
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err != nil {
				return
			} else if m.IsException() || m.Source == "security" {
				t.Errorf("the page at %s: %s", m.URL, m)
			}
		}
	}()
	t.Cleanup(func() {
		cancel()
		stop()
		<-read
	})
	return &Tab{t, ctx}
}

// In returns the same tab for a subtest.
func (b *Tab) In(t testing.TB) *Tab { return &Tab{t, b.Ctx} }

// Do runs steps in the tab.
func (b *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.Ctx, patience)
	defer cancel()
	testkit.Must(b.t, chromedp.Do(ctx, steps...))
}

// Go loads a page.
func (b *Tab) Go(url string) {
	b.t.Helper()
	b.Do(chromedp.Navigate(url))
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](b *Tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.Ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	testkit.Must(b.t, err)
	return value
}

// Text returns what the page shows.
func (b *Tab) Text() string {
	b.t.Helper()
	return Eval[string](b, "document.body.innerText")
}

// Until waits, across loads of pages, for a JavaScript expression to be true.
func (b *Tab) Until(expression string) {
	b.t.Helper()
	for start := time.Now(); time.Since(start) < patience; time.Sleep(25 * time.Millisecond) {
		if ok, _ := chromedp.Run(b.Ctx, chromedp.Evaluate[bool](`document.readyState === "complete" && Boolean(`+expression+")")); ok {
			return
		}
	}
	b.t.Fatalf("never true: %s\nthe page shows:\n%s", expression, b.Text())
}

// See waits for the page to show a text.
func (b *Tab) See(text string) {
	b.t.Helper()
	b.Until("document.body.innerText.includes(" + strconv.Quote(text) + ")")
}

// Reach presses Tab until the focus is on a control whose name has this text.
func (b *Tab) Reach(name string) {
	b.t.Helper()
	const named = `(e => e !== document.body && (e.ariaLabel ?? (e.labels?.[0] ?? e).innerText).includes(%q))(document.activeElement)`
	for range 300 {
		b.Type(kb.Tab)
		if Eval[bool](b, fmt.Sprintf(named, name)) {
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %q; the page shows:\n%s", name, b.Text())
}

// Type sends keys to whatever has the focus.
func (b *Tab) Type(keys string) {
	b.t.Helper()
	b.Do(chromedp.KeyEvent(keys))
}

// Press reaches a button or a link, and presses Enter.
func (b *Tab) Press(name string) {
	b.t.Helper()
	b.Reach(name)
	b.Type(kb.Enter)
}

// Look fails the test if the page scrolls sideways on a desktop or a phone. If BRIDLE_TEST_SHOTS
// names a folder, it saves pictures of both there, light and dark.
func (b *Tab) Look(name string) {
	b.t.Helper()
	for _, width := range []int64{360, 1280} {
		b.Do(chromedp.EmulateViewport(width, 800))
		if over := Eval[int](b, "document.documentElement.scrollWidth - innerWidth"); over > 0 {
			b.t.Errorf("%s is %d pixels wider than a window of %d", name, over, width)
		}
		folder := os.Getenv("BRIDLE_TEST_SHOTS")
		if folder == "" {
			continue
		}
		for _, scheme := range []string{"dark", "light"} {
			_, err := chromedp.Call(b.Ctx, emulation.SetEmulatedMedia,
				emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
			testkit.Must(b.t, err)
			picture, err := chromedp.Run(b.Ctx, chromedp.FullScreenshot(100))
			testkit.Must(b.t, err)
			testkit.Must(b.t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), picture, 0o600))
		}
	}
}

// AddAuthenticator gives the browser a device that makes passkeys, and is unlocked whenever it is asked.
func (b *Tab) AddAuthenticator() {
	b.t.Helper()
	_, err := chromedp.Call(b.Ctx, webauthn.Enable, webauthn.EnableParams{})
	testkit.Must(b.t, err)
	device := &webauthn.VirtualAuthenticatorOptions{
		Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
		HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}
	_, err = chromedp.Call(b.Ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: device})
	testkit.Must(b.t, err)
}

// ClearCookies makes the browser a stranger to every site.
func (b *Tab) ClearCookies() {
	b.t.Helper()
	_, err := chromedp.Call(b.Ctx, network.ClearBrowserCookies, cdp.Empty{})
	testkit.Must(b.t, err)
}
