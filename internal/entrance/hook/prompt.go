package hook

import (
	"os"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/provenance"
)

// heard returns the events of a prompt. Hosts also submit, as prompts, what a task, a timer, a peer or a parent agent
// wrote, and put files among the user's words. Such text is an untrusted result: it vouches for nothing and lifts no alarm.
func (r *run) heard() (events []intent.Event) {
	own, foreign := "", r.get("prompt")
	if _, notScheduled := os.Stat(r.notes.scheduled(foreign)); notScheduled != nil && r.isPersons() {
		own, foreign = detach(foreign)
	}
	foreign += r.get("attached")
	if foreign == "" || strings.TrimSpace(own) != "" {
		events = append(events, intent.Event{Kind: intent.Prompt, Session: r.session(), Text: own})
	}
	if foreign != "" { // It comes last, so that the prompt does not lift an alarm that it raises.
		events = append(events, intent.Event{Kind: intent.Result, Session: r.session(), Text: provenance.ProseMark + foreign})
	}
	return events
}

// schedulers are the tools by which the model has its own words submitted later.
var schedulers = []string{"CronCreate", "ScheduleWakeup"}

// isPersons reports whether a prompt began with a person.
func (e *event) isPersons() bool {
	return slices.Contains([]string{"", "user", "sdk"}, e.get("source")) && e.get("agent_id") == ""
}

// detach parts a person's words from the rest of a prompt.
func detach(prompt string) (own, attached string) {
	start, end := gate.Foreign(prompt)
	if start == end {
		return prompt, ""
	}
	return prompt[:start] + "\n" + prompt[end:], prompt[start:end]
}
