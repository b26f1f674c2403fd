package cli

import (
	"fmt"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/entrance/words"
)

// A table prints answers as they come, so its columns have fixed widths.
type table struct {
	*app
	counts                map[intent.Action]int64
	total, events, failed int64
}

func (t *table) add(line pending) {
	got, _ := line.Wait()
	d := got.decision
	if seen := got.seen; seen != nil {
		if t.JSON {
			printJSON(t.printer, seen)
		} else {
			t.row(line, intent.Action(seen.Kind), "", strings.TrimSpace(words.Decision(intent.Decision{Findings: seen.Findings})))
		}
		t.events++
		return
	}
	if t.JSON {
		printJSON(t.printer, &d)
	} else {
		t.row(line, d.Action, fmt.Sprint(d.Risk.Score), words.Decision(d))
	}
	t.counts[d.Action]++
	if t.total++; d.Error != "" {
		t.failed++
	}
}

func (t *table) row(line pending, what intent.Action, risk, text string) {
	const format = "%5v  %s  %4s  %-28s  %s"
	if t.total+t.events == 0 {
		t.line(format, "LINE", "ACTION", "RISK", "TOOL", "REASON")
	}
	t.line(format, line.number, t.action(what, len("ACTION")), risk, line.tool, text)
}

func (t *table) summarize(store string, dryRun bool) {
	if t.JSON {
		return
	}
	if t.total+t.events > 0 {
		t.line("")
	}
	t.line("%s: %s", words.Count(t.total, "call"), t.tally(t.counts))
	if t.failed > 0 {
		t.line("%s could not be judged or recorded.", words.Count(t.failed, "line"))
	}
	if dryRun {
		t.line("Dry run: nothing was stored.")
	} else {
		t.line("Store: %s", store)
	}
}
