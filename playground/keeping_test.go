package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	chrome "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/bridle/bridle/internal/testkit"
	"github.com/bridle/bridle/internal/testkit/browser"
)

var mine = texts{"# Mine: é🌙\nallow: [{tool: t}]\n", `{"tool":"t"}`}

const original, draft, shared = "A large refund", "A large refund, edited", "A shared policy"

func (p page) holds(want texts) {
	p.t.Helper()
	if got := p.texts(); got != want {
		p.t.Errorf("the editors hold %.300q, want %q", got, want)
	}
}

// draftsAreKept ends with one draft, which is open.
func (p page) draftsAreKept() {
	p.run("localStorage.clear()")
	p.visit("example=refund", original)
	example := p.texts()
	p.enter(mine)
	for _, detour := range []func(){
		func() { p.Press("A routine look-up"); p.titled("A routine look-up"); p.run("history.back()") },
		func() { p.Press("Reset"); p.holds(example); p.Look("playground-reset"); p.Press("Back to my edits") },
		func() { p.Press("Delete"); p.expect("#places small"); p.Press("Undo") },
		// Nor does an edit after a reset lose the earlier ones.
		func() { p.Press("Reset"); p.paste("policy", "agent: other"); p.Press("Delete"); p.Press(draft) },
		func() { p.Go(browser.Eval[string](p.Tab, "location.origin + location.pathname")) },
	} {
		detour()
		p.titled(draft)
		p.holds(mine)
	}

	// A frame stands in for another tab. What it writes is taken up, so that the next key here does not undo it.
	for _, policy := range []string{"agent: elsewhere", mine.policy} {
		p.run(`{
			const other = document.body.appendChild(document.createElement("iframe")).contentWindow.localStorage, key = other.key(0);
			other.setItem(key, JSON.stringify({...JSON.parse(other.getItem(key)), edited: Date.now() + 1, policy: ` + strconv.Quote(policy) + `}));
		}`)
		p.Until("policy.value === " + strconv.Quote(policy))
	}
	p.run(`document.querySelectorAll("iframe").forEach(e => e.remove())`)
}

func (p page) workLeavesThePage() {
	folder := p.t.TempDir()
	_, err := chromedp.CallBrowser(p.Ctx, chrome.SetDownloadBehavior, chrome.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: folder})
	testkit.Must(p.t, err)
	_, err = chromedp.CallBrowser(p.Ctx, chrome.SetPermission,
		chrome.SetPermissionParams{Permission: &chrome.PermissionDescriptor{Name: "clipboard-read"}, Setting: "granted"})
	testkit.Must(p.t, err)
	clipboard := func() string { return browser.Eval[string](p.Tab, "navigator.clipboard.readText()") }

	p.Press("Download")
	p.Press("Copy")
	p.See("Copied")
	if got := clipboard(); got != mine.session {
		p.t.Errorf("the clipboard holds %q", got)
	}
	p.Press("Share")
	p.See("The link is copied")
	p.Look("playground-share")
	p.Accessible("a link")
	_, link, _ := strings.Cut(clipboard(), "#")

	p.enter(texts{"agent: later", mine.session})
	p.visit(link, shared)
	p.holds(mine)
	p.expect(".headline h2", "Allow")
	p.paste("policy", "agent: theirs")
	p.Press(draft)
	p.titled(draft)
	p.holds(texts{"agent: later", mine.session})
	p.enter(mine)

	if got, err := os.ReadFile(filepath.Join(folder, "guard.yaml")); string(got) != mine.policy {
		p.t.Errorf("the download holds %q: %v", got, err)
	}
}

func linkTo(t testing.TB, content string) string {
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	_, err := zip.Write([]byte(content))
	testkit.Must(t, err)
	testkit.Must(t, zip.Close())
	return "share=" + base64.RawURLEncoding.EncodeToString(zipped.Bytes())
}

func (p page) badLinksAreRefused() {
	const damaged, large = "is damaged", "holds more than"
	good := linkTo(p.t, `{"policy":"<img src=x>: 1","session":"{\"tool\":\"<i>\"}","name":"<i>","hash":"#x","docs":"javascript:1"}`)
	for hash, want := range map[string]string{
		good[:len(good)-3]: damaged, good[:len(good)-9] + "AAAA" + good[len(good)-5:]: damaged, "share=": damaged, "share=<img>": damaged, "sha": damaged,
		linkTo(p.t, "null"): damaged, linkTo(p.t, `{"policy":{},"session":""}`): damaged, linkTo(p.t, strings.Repeat("[", 200_000)): damaged,
		"share=" + strings.Repeat("A", 64_001): large, linkTo(p.t, strings.Repeat(" ", 250_001)): large,
		linkTo(p.t, `{"session":"","policy":"`+strings.Repeat(`\n`, 50_000)+`"}`): large,
		"draft=none": "not in this browser", "example=none": "no such example",
	} {
		p.run("message.replaceChildren(); location.hash = " + strconv.Quote(hash))
		p.See(want)
		p.holds(mine)
	}
	p.Look("playground-bad-link")
	p.visit(good, shared)
	p.See(`unknown key "<img src=x>"`)
	p.expect("main :is(img, i), #docs:not([hidden])")

	p.paste("policy", strings.Repeat("# "+strings.Repeat("日", 998)+"\n", 90))
	p.Press("Share")
	p.See("too large for a link")
}

func (p page) storageMayFail() {
	p.run(`Storage.prototype.setItem = () => { throw new DOMException("full", "QuotaExceededError") }`)
	p.visit("example=new", "A new policy")
	p.enter(mine)
	p.See("This browser is not keeping your edits")
	p.Press("Reset")
	p.Press("A new policy, edited")
	p.titled("A new policy, edited")
	p.holds(mine)
}

// inFirefox plays a session, edits it, reloads the page and opens a link to it.
func inFirefox(t *testing.T, url string) {
	f := browser.OpenFirefox(t)
	f.Go(url)
	f.Press("A budget runs out")
	f.See("2 allowed, 1 blocked")
	f.Click(".step summary")
	f.See("200 of 500 per day")

	f.Eval(`policy.setSelectionRange(policy.value.length, policy.value.length)`, nil)
	f.Reach("Download")
	f.Type(browser.KeyTab + "hodl: [{tool: voucher.issue}]")
	f.See(`did you mean "hold"?`)
	f.Press("Error at line")
	f.Type("hold")
	f.See("3 held")

	f.Reload()
	f.See("A budget runs out, edited")
	f.Press("Share")
	f.See("Nothing was uploaded")
	var link string
	f.Eval(`document.querySelector("#message input").value`, &link)
	f.Press("Delete")
	f.Go(link)
	f.See(shared)
	f.See("3 held")
}
