package cli

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/evidence/history"
	"github.com/bridle/bridle/internal/evidence/replay"
	"github.com/bridle/bridle/internal/evidence/widen"
)

// argumentsIn looks up a recorded call's arguments, which evidence does not hold. They may be gone.
func (a *app) argumentsIn(s site) func(intent.Sample) []byte {
	return func(example intent.Sample) []byte {
		_, stored, _ := s.Record(a.ctx, example.Record)
		return jsonv.Own(stored).Get("intent").Get("args").Literal()
	}
}

// evidence prints all the evidence that an approver signs. It must not change ev, which the signature covers.
func (p *printer) evidence(ev *intent.Evidence, first bool, arguments func(intent.Sample) []byte) {
	if first && len(ev.Diff) == 0 {
		p.line("Diff      none, since no version was in effect")
	} else {
		p.edits(ev.Diff)
	}
	if ev.Tests == nil {
		p.line("Tests     none were sent")
	} else {
		p.line("Tests     %d passed, %d failed", ev.Tests.Passed, ev.Tests.Failed)
		for _, c := range ev.Tests.Cases {
			if c.OK {
				p.line("  ok    %s: %s for %s", c.Name, c.Got, c.Call)
			} else {
				p.line("  FAIL  %s", c.Name)
				p.failure(c)
			}
		}
		p.unreached(*ev.Tests)
	}
	p.flips(ev.Flips, ev.Replay, "the log", true, arguments)
	p.widening(ev.Widens, ev.Why, ev.Example)
}

func (p *printer) edits(edits []intent.Edit) {
	if len(edits) == 0 {
		p.line("Diff      none")
		return
	}
	p.line("Diff")
	for _, e := range edits {
		p.line("  %s", e.Part)
		if e.Old != "" {
			p.line("    - %s", e.Old)
		}
		if e.New != "" {
			p.line("    + %s", e.New)
		}
	}
}

func (p *printer) failure(c intent.TestResult) {
	p.line("    for       %s", c.Call)
	p.line("    expected  %s", c.Expected)
	p.line("    got       %s", c.Got)
	for i, reason := range c.Reasons {
		p.line("    %-8s  %s", map[bool]string{true: "because"}[i == 0], reason)
	}
}

func (p *printer) unreached(r intent.TestReport) {
	if len(r.Unreached) > 0 {
		p.line("  no case reaches %s", strings.Join(r.Unreached, ", "))
	}
}

// flips offers --list unless the rest are listed, or cannot be.
func (p *printer) flips(flips []intent.Flip, r intent.Replay, source string, listed bool, arguments func(intent.Sample) []byte) {
	p.line("Replay    %d of %s in %s would flip", r.Flipped, words.Count(r.Judged, "call"), source)
	for _, f := range flips {
		p.line("  %d  %s", f.Count, p.flip(f.From, f.To, f.Observed))
		for _, s := range f.Examples {
			s.Args = arguments(s)
			p.line("       %s", sample(s))
		}
		if more := f.Count - int64(len(f.Examples)); more > 0 {
			p.line("       and %d more%s", more, map[bool]string{false: "; --list shows them"}[listed])
		}
	}
	for _, u := range r.Unjudged {
		p.line("  %d  more cannot be judged (%s), such as", u.Count, u.Cause)
		p.line("       %s", unjudged(u.Example, u.Why))
	}
	if r.Partial != "" {
		p.line("  %s", r.Partial)
	}
}

func (p *printer) flip(from, to intent.Ruling, observed bool) painted {
	word := func(r intent.Ruling) string {
		return string(p.action(r.Action, 0)) + textio.Visible(words.Grounds(r))
	}
	return painted(word(from) + " -> " + word(to) + map[bool]string{true: ", if they were enforced"}[observed])
}

func sample(s intent.Sample) string {
	parts := []string{history.Place(s), s.Tool, textio.Clip(string(s.Args), 160)}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  ")
}

func unjudged(s intent.Sample, why string) string { return sample(s) + ": " + why }

func (a *app) finding(f replay.Finding) error {
	asJSON(a, f)
	if f.Cause != "" {
		a.line("%s", unjudged(f.Sample, "not judged: "+f.Why))
	} else {
		a.line("%s: %s", sample(f.Sample), a.flip(f.From, f.To, f.Observed))
	}
	if isTerminal(os.Stdout) {
		return a.flush()
	}
	return a.err
}

func (p *printer) widening(answer, why, example string) {
	if answer == widen.No {
		why = cmp.Or(why, "no call would get a less severe verdict, or need a weaker approval")
	}
	p.line("Widens    %s", strings.TrimSuffix(answer+": "+why, ": "))
	if example != "" {
		p.line("  for example %s", example)
	}
}
