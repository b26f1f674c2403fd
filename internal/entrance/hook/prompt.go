package hook

import (
	"os"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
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

// envelopes open the messages that hosts make. Whatever stands around one may be the host's too.
var envelopes = []string{
	"<task-notification", "<teammate-message", "<agent-message", "<cross-session-message", "<non-user-message", "<channel source",
	"<system_notification", "<subagent_notification",
}

// attachments open and close what hosts add to a person's prompt. An empty end is that of the prompt.
var attachments = [][2]string{
	{"--- Content from referenced files ---", ""},
	{"<system-reminder>", "</system-reminder>"}, {"<hook_context>", "</hook_context>"},
	{"<ide_selection>", "</ide_selection>"}, {"<ide_opened_file>", "</ide_opened_file>"}, {"<bash-stdout>", ""},
}

// isPersons reports whether a prompt began with a person.
func (e *event) isPersons() bool {
	return slices.Contains([]string{"", "user", "sdk"}, e.get("source")) && e.get("agent_id") == "" &&
		!slices.ContainsFunc(envelopes, func(open string) bool { return strings.Contains(e.get("prompt"), open) })
}

// detach parts a person's words from all between the first attachment's start and the last one's end. An attachment
// may itself hold an end, so no earlier one can be believed.
func detach(prompt string) (own, attached string) {
	start, end := len(prompt), 0
	for _, marks := range attachments {
		open := strings.Index(prompt, marks[0])
		if open < 0 {
			continue
		}
		closed := strings.LastIndex(prompt, marks[1])
		if closed < open {
			closed = len(prompt) - len(marks[1])
		}
		start, end = min(start, open), max(end, closed+len(marks[1]))
	}
	if end == 0 {
		return prompt, ""
	}
	return prompt[:start] + "\n" + prompt[end:], prompt[start:end]
}
