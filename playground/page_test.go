package main

import (
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/bridle/bridle/internal/testkit"
	"github.com/bridle/bridle/internal/testkit/browser"
)

// A page is the playground in a tab.
type page struct {
	*browser.Tab
	t *testing.T
}

// TestPage builds the folder once for both browsers, since that is slow.
func TestPage(t *testing.T) {
	testkit.Program(t, "chromium")
	folder := t.TempDir()
	testkit.Must(t, goRun("run", ".", "-out", folder))

	// The host serves the folder under any path. Under /without/NAME/ it lacks that file, and
	// under /instead/NAME/ it sends a page for it, as hosts of single-page sites do.
	release := make(chan struct{})
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" || r.Method != http.MethodGet {
			t.Errorf("the page sent %s %s", r.Method, r.URL)
		}
		dir, name := path.Split(r.URL.Path)
		switch {
		case dir == "/without/"+name+"/":
			http.NotFound(w, r)
			return
		case dir == "/instead/"+name+"/":
			name = ""
		case dir == "/some/where/" && name == engineFile:
			w.Header().Set("Content-Type", "text/plain")
			select {
			case <-release:
			case <-r.Context().Done():
			}
		}
		http.ServeFile(w, r, filepath.Join(folder, name))
	}))
	t.Cleanup(host.Close)

	t.Run("Chromium", func(t *testing.T) { inChromium(t, host.URL, folder, release) })
	t.Run("Firefox", func(t *testing.T) { inFirefox(t, host.URL+"/firefox/") })
}

// inChromium takes its steps in one tab, since the engine is slow to start. The host sends that once release is closed.
func inChromium(t *testing.T, host, folder string, release chan struct{}) {
	p := page{browser.Open(t), t}
	p.Go(host + "/some/where/")
	p.See("Loading")
	p.Look("playground-loading")
	close(release)

	p.examples()
	p.errorsLeadToTheirPlace()
	p.stepsOpen()
	p.findingsAreMarked()
	p.textStaysText()
	p.table()
	p.deepNesting()
	p.nothingFreezes()
	p.nothingComesFromElsewhere(host + "/some/where/")
	p.draftsAreKept()
	p.workLeavesThePage()
	p.badLinksAreRefused()
	p.storageMayFail()

	for _, fault := range [][2]string{
		{"/without/report.js/", "page.js"}, {"/without/wasm_exec.js/", "did not load"},
		{"/instead/engine.bin/", "is damaged"}, {"/without/engine.bin/", "the server answered 404"},
	} {
		p.Go(host + fault[0])
		p.See("The playground could not load")
		p.See(fault[1])
	}
	p.Look("playground-broken")
	p.Go("file://" + filepath.ToSlash(folder) + "/index.html")
	p.See("The playground needs a web server")
	p.Look("playground-file")
}

// settle waits for the result to be that of the editors' texts.
func (p page) settle() {
	p.t.Helper()
	browser.Eval[bool](p.Tab, `new Promise((done, fail) => {
		const check = () => document.getElementById("result").ariaBusy === "false" ? done(true) : setTimeout(check, 2);
		setTimeout(fail, 60000, "there is still no result");
		check();
	})`)
}

// paste replaces the text of the editor with this id.
func (p page) paste(editor, text string) {
	p.t.Helper()
	p.run(`document.getElementById("` + editor + `").focus()`)
	p.Do(chromedp.KeyEvent("a", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	_, err := chromedp.Call(p.Ctx, input.InsertText, input.InsertTextParams{Text: text})
	testkit.Must(p.t, err)
}

func (p page) enter(in texts) {
	p.t.Helper()
	if p.texts().policy != in.policy {
		p.paste("policy", in.policy)
	}
	p.paste("session", in.session)
	p.settle()
}

func (p page) texts() texts {
	both := browser.Eval[[]string](p.Tab, `[...document.querySelectorAll("textarea")].map(e => e.value)`)
	return texts{both[0], both[1]}
}

// all returns the text of each element that a selector matches.
func (p page) all(selector string) []string {
	return browser.Eval[[]string](p.Tab, "[...document.querySelectorAll("+strconv.Quote(selector)+")].map(e => e.textContent)")
}

func (p page) expect(selector string, want ...string) {
	p.t.Helper()
	if got := p.all(selector); !slices.Equal(got, want) {
		p.t.Errorf("%s: got %q, want %q", selector, got, want)
	}
}

// run is for a script whose value does not matter.
func (p page) run(script string) {
	p.t.Helper()
	browser.Eval[bool](p.Tab, script+"; true")
}

// visit changes what follows the # in the page's address, and waits for a title.
func (p page) visit(hash, title string) {
	p.t.Helper()
	p.run("location.hash = " + strconv.Quote(hash))
	p.titled(title)
	p.settle()
}

func (p page) titled(title string) {
	p.t.Helper()
	p.Until(`document.getElementById("name").textContent === ` + strconv.Quote(title))
}
