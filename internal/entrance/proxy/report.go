package proxy

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/modelapi"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
)

const (
	// attachmentTool is the tool of whatever is in the user's turn and is not the user's words.
	attachmentTool = "provider/attachment"
	// hostedPrefix begins the name of a tool that the provider runs.
	hostedPrefix = "provider/"
)

// shown is how the model is shown a step: with these texts in place of its own, or as a note.
type shown struct {
	texts []string
	note  string
}

func (s *shown) size() int {
	if s == nil {
		return 0
	}
	return len(strings.Join(s.texts, "")) + len(s.note)
}

// A report is the events of a request's new steps, in order.
type report struct {
	events []intent.Event
	// results gives, by its event, each step that rules on results may change.
	results map[int]reported
	// foreign has the attachments of the user's turn. They follow its prompts, which must not lift an alarm that they raise.
	foreign []reported
}

// A reported step has had its texts reported, or of its one text the part from start to end.
type reported struct {
	step       *step
	start, end int
	partly     bool
	// prose says that none of it may be read as fields.
	prose bool
}

func (r reported) texts() []string {
	if r.partly {
		return []string{r.step.texts[0][r.start:r.end]}
	}
	return r.step.texts
}

func (r *report) addResult(e intent.Event, of reported) {
	e.Kind, of.prose = intent.Result, of.prose || len(of.texts()) != 1
	if of.prose {
		e.Text = gate.Joined(of.texts()).Text()
	} else {
		e.Text = of.texts()[0]
	}
	r.results[len(r.events)] = of
	r.events = append(r.events, e)
}

func (r *report) endUsersTurn() {
	for _, of := range r.foreign {
		r.addResult(intent.Event{Tool: attachmentTool}, of)
	}
	r.foreign = nil
}

// tell reports what is new in the history, and changes the request so that it shows the model what the policy lets it see.
func (v *visit) tell(ctx context.Context) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, fresh := v.collect()
	var outcomes sync.WaitGroup
	defer outcomes.Wait()
	for _, s := range fresh {
		if record := v.takeRecord(s); record != 0 && s.items[0].Outcome != "" {
			// Without its outcome a call only counts as one that may have failed.
			outcomes.Go(func() { _ = v.gate.Report(ctx, record, s.items[0].Outcome) })
		}
	}
	seen, err := v.saw(ctx, r.events)
	if err != nil {
		return err
	}
	v.lost = false
	changed := map[*step]*shown{}
	for i, of := range r.results {
		changed[of.step] = of.shownAs(seen[i])
	}
	for _, s := range fresh {
		v.see(s.key, changed[s])
	}
	err = v.show()
	for _, s := range fresh {
		if s.unheard {
			delete(v.seen, s.key)
		}
	}
	return err
}

func (x *exchange) saw(ctx context.Context, events []intent.Event) ([]intent.Observation, error) {
	for i := range events {
		events[i].Session, events[i].Context = x.session, x.gate.Context.Literal()
	}
	return x.gate.Saw(ctx, events...)
}

func (v *visit) takeRecord(s *step) int64 {
	if s.answers == nil {
		return 0
	}
	key := callKey(*s.answers)
	record := v.released[key]
	if record != 0 {
		v.released[key] = 0
	}
	return record
}

// collect returns the steps that the conversation has not seen, and their events.
func (v *visit) collect() (r *report, fresh []*step) {
	r = &report{results: map[int]reported{}}
	h, lost := v.history, v.lost
	// A prompt is old if the model has answered it, or if a summary of the answer follows.
	oldUntil := h.lastTurn
	for i := range h.steps {
		s := &h.steps[i]
		if _, seen := v.seen[s.key]; seen {
			continue
		}
		fresh = append(fresh, s)
		isSummary := s.items[0].Kind == modelapi.Said && gate.IsSummary(s.texts[0])
		lost = lost || s.isTurn() || isSummary
		if isSummary {
			oldUntil = max(oldUntil, i)
		}
	}
	if lost {
		r.events = append(r.events, intent.Event{Kind: intent.Gap})
	}
	// A request that offers no tool is a program's own errand, such as a summary of a page. In a session that it shares, it is no prompt.
	isErrand := v.shared && v.request.Tools == nil && h.lastTurn < 0 && h.origin == v.owner
	for _, s := range fresh {
		it := s.items[0]
		switch {
		case s.isTurn():
			r.endUsersTurn()
			r.events = append(r.events, hostedEvents(s.items)...)
		case it.Kind == modelapi.Result:
			r.addResult(resultOf(s.answers), reported{step: s, prose: it.Outcome == intent.Failed})
		case it.Kind == modelapi.Attached:
			r.foreign = append(r.foreign, reported{step: s, prose: true})
		default:
			earlier := v.shared && oldUntil >= 0 && it.Message <= h.steps[oldUntil].items[0].Message
			own := v.addText(r, s)
			s.unheard = isErrand
			if it.Kind == modelapi.Said && !isErrand && strings.TrimSpace(own) != "" {
				r.events = append(r.events, intent.Event{Kind: intent.Prompt, Text: own, Earlier: earlier})
			}
		}
	}
	r.endUsersTurn()
	return r, fresh
}

// addText adds what is foreign in a text of the user's or the system's, and returns the rest.
func (v *visit) addText(r *report, s *step) (own string) {
	if len(s.texts) == 0 {
		return ""
	}
	text := s.texts[0]
	start, end := gate.Foreign(text)
	own = text[:start] + "\n" + text[end:]
	// Once the model has spoken, one word is more likely the user's answer, though a tool has been given it.
	mayBeErrand := v.history.lastTurn < 0 || strings.ContainsAny(strings.TrimSpace(own), " \n")
	if _, isModels := v.memory.written.get(v.writtenKey(own)); isModels && mayBeErrand {
		start, end, own = 0, len(text), ""
	}
	if start < end {
		r.foreign = append(r.foreign, reported{step: s, start: start, end: end, partly: true, prose: true})
	}
	return own
}

// resultOf names no tool unless its call can be read whole, since a trusted one could otherwise vouch for its own arguments.
func resultOf(answered *modelapi.Item) intent.Event {
	if answered == nil || answered.Indirect || call.CheckTool(answered.Tool) != nil || jsonv.Own([]byte(answered.Args)).Kind != jsonv.Object {
		return intent.Event{}
	}
	return intent.Event{Tool: answered.Tool, Args: []byte(answered.Args)}
}

// hostedEvents tells of what the provider's own tools have shown the model. It is too late to mask that.
func hostedEvents(turn []modelapi.Item) (events []intent.Event) {
	for _, it := range turn {
		if it.Kind == modelapi.Hosted {
			events = append(events, intent.Event{Kind: intent.Result, Tool: hostedPrefix + it.Tool, Text: gate.Joined(it.Texts()).Text()})
		}
	}
	return events
}

// shownAs returns nil if the model may see the step as it is.
func (r reported) shownAs(seen intent.Observation) *shown {
	texts := []string{seen.Text}
	switch {
	case seen.Text == "":
		return nil
	case seen.Withheld && !r.partly:
		return &shown{note: seen.Text}
	case !seen.Withheld && r.prose:
		texts = gate.Joined(r.texts()).Mask(seen.Masked)
	}
	if whole := r.step.texts; r.partly {
		texts[0] = whole[0][:r.start] + texts[0] + whole[0][r.end:]
	}
	return &shown{texts: texts}
}

// show changes the request's steps as they were changed when they were new, so that the provider's cache still serves.
func (v *visit) show() (err error) {
	for _, s := range v.history.steps {
		switch as := v.seen[s.key]; {
		case as == nil:
		case as.note != "":
			err = errors.Join(err, v.request.Withhold(s.items[0], as.note))
		default:
			err = errors.Join(err, v.request.Mask(s.items[0], as.texts))
		}
	}
	for _, s := range slices.Backward(v.history.steps) {
		if detour, found := v.detourOf(s); found {
			v.request.Restore(s.items[0].Message, s.items[len(s.items)-1].Message, detour)
		}
	}
	if v.continued.detour != nil {
		v.request.Continue(v.continued.detour)
	}
	if err != nil {
		return &failure{http.StatusForbidden, intent.CodeForbidden, err.Error()}
	}
	return nil
}
