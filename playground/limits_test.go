package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/testkit/browser"
)

func (p page) textStaysText() {
	const markup = `<img src=x onerror=alert(1)><script>alert(1)</script>`
	const hostile, escaped = markup + "\u202e\u200b\U000e0041", markup + `\u202e\u200b\U000e0041`
	call := `{"tool":"t","id":"` + hostile + `","payload":"` + hostile + ` a@b.example","args":{"` + hostile + `":"a@b.example ` + hostile + `"}}`
	for i, in := range []texts{
		{masking, call},
		{`hold: [{tool: t, id: "` + markup + `", approver: "<i>", reason: "` + markup + `"}, {when: {"` + escaped + `": 1}}]`, call},
		{`"` + escaped + `": 1`, `{"` + hostile + `":1}`},
	} {
		p.enter(in)
		p.agrees(in)
		shown := strings.Join(p.all("#result, .problems"), "")
		if !strings.Contains(shown, escaped) || strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && textio.Invisible(r) }) {
			p.t.Errorf("the page shows %q", shown)
		}
		p.See("U+202E")
		p.expect("main :is(img, script, i)")
		p.Look(fmt.Sprint("playground-hostile-", i))
	}
}

func (p page) deepNesting() {
	// A browser's stack is smaller than Go's. Past its end the page says so, and then goes on.
	shell := "tools: {t: {shell: c}}\nallow: [{runs: ls}]"
	p.enter(texts{shell, `{"tool":"t","args":{"c":"` + strings.Repeat("ls $(", 9000) + `"}}`})
	p.See("The engine stopped")
	p.expect(".answer")
	p.Look("playground-stopped")
	for _, in := range []texts{
		{shell, `{"tool":"t","args":{"c":"` + strings.Repeat("( ", 490) + "ls" + strings.Repeat(" )", 490) + `"}}`},
		{shell, `{"tool":"t","args":{"c":"` + strings.Repeat("ls $(", 100) + strings.Repeat(")", 100) + `"}}`},
		{shell, `{"tool":"t","args":{"c":` + strings.Repeat("[", 2000) + `}}`},
		{"allow: [{when: '" + strings.Repeat("(", 200) + "true" + strings.Repeat(")", 200) + "'}]", `{"tool":"t"}`},
	} {
		p.enter(in)
		p.agrees(in)
	}
}

func (p page) nothingFreezes() {
	// Each rule runs to the limit of its cost, which together takes minutes.
	slow := `block: [{when: &slow "args.a.exists(x, args.a.exists(y, args.a.exists(z, z < 0)))"}` + strings.Repeat(", {when: *slow}", 4000) + "]"
	quick := texts{"defaultAction: allow", `{"tool":"t","args":{"a":[` + strings.Repeat("1,", 200) + `1]}}`}
	p.enter(quick)
	p.paste("policy", slow)
	p.Until(`getComputedStyle(document.getElementById("result"), "::after").visibility === "visible"`)
	p.Look("playground-busy")
	p.enter(quick)
	p.agrees(quick)

	large := texts{masking, `{"tool":"t","payload":"` + strings.Repeat("write to a@b.example ", 5000) + `"}`}
	p.enter(large)
	p.expect(".answer", answers(large))
	p.See("not marked: 4,950")
	for _, text := range []string{strings.Repeat("x", 500_001), strings.Repeat("x\n", 100_000)} {
		p.paste("session", text)
		if p.See("That was not added"); p.texts() != large {
			p.t.Error("a paste past the limit changed the text")
		}
	}
	p.Look("playground-large")
}

func (p page) nothingComesFromElsewhere(folder string) {
	loaded := browser.Eval[[]string](p.Tab, `performance.getEntriesByType("resource").map(e => e.name)`)
	if !slices.Contains(loaded, folder+engineFile) || slices.ContainsFunc(loaded, func(url string) bool { return !strings.HasPrefix(url, folder) }) {
		p.t.Errorf("the page loaded %q", loaded)
	}
}
