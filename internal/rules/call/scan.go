package call

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

// A Hit is one text of a call in which the detectors found something.
type Hit struct {
	// Part is the intent's field that holds the text.
	Part  string
	IsKey bool
	// Echo says that the text holds a secret which was found by its context elsewhere.
	Echo bool
	Text string
	// Findings are in order of their start. They have no Field: see Findings.
	Findings []detect.Finding
	ordinal  int // among all the texts of the call
	place    *place
}

// Carried reports whether the text reaches the tool, as a label such as the session does not.
func (h Hit) Carried() bool {
	return h.Part == "args" || h.Part == "payload" || h.Part == "destination" || h.Part == "target"
}

// Scan runs the detectors on every key, string and number of c. A secret that was found by
// its context, such as a field's name, is then found wherever else it stands.
func (c *Call) Scan() []Hit { return c.ScanCommands(nil) }

// ScanCommands is Scan for a tool that runs some of its arguments as command lines. In those,
// even under a password's name, no secret covers what a shell would act on.
func (c *Call) ScanCommands(isCommand func(argument []jsonv.Step) bool) []Hit {
	return c.scanTwice(detect.InspectField, detect.InspectCommand, isCommand)
}

// ScanResult is Scan for a tool's result, given as c's arguments. Nothing runs that, so each password is found whole.
func (c *Call) ScanResult() []Hit {
	return c.scanTwice(detect.InspectResult, detect.InspectResult, nil)
}

// An inspector finds what a text holds, given its name.
type inspector func(name, text string) []detect.Finding

func (c *Call) scanTwice(field, command inspector, isCommand func([]jsonv.Step) bool) []Hit {
	hits := c.scan(field, command, isCommand, nil)
	secrets := map[string]string{}
	for _, hit := range hits {
		for _, f := range hit.Findings {
			if hit.Carried() && f.Category == detect.Secret && f.End-f.Start >= minEcho && len(secrets) < maxEchoes {
				secrets[hit.Text[f.Start:f.End]] = f.Kind
			}
		}
	}
	if len(secrets) == 0 {
		return hits
	}
	return c.scan(field, command, isCommand, secrets)
}

// Shorter secrets occur by chance, and looking for more of them would not be linear.
const (
	minEcho   = 8
	maxEchoes = 32
)

func (c *Call) scan(field, command inspector, isCommand func([]jsonv.Step) bool, secrets map[string]string) []Hit {
	var hits []Hit
	var places trail
	beside := c.namesBeside()
	c.rewrite(func(ordinal int, part string, path []jsonv.Step, text string, isKey bool) string {
		inspect, name := field, ""
		if !isKey {
			name = nearestKey(path)
		}
		if isCommand != nil && part == "args" && isCommand(path) {
			inspect = command
		}
		found := inspect(name, text)
		for _, other := range beside.of(part, ordinal) {
			// Words after an option may be a command line that only seems to be the option's value.
			if other[0] == '-' && strings.ContainsAny(text, " \t\n") {
				inspect = command
			}
			found = merged(found, inspect(other, text))
		}
		own := found
		found = withEchoes(found, text, secrets)
		if len(found) > 0 {
			hit := Hit{part, isKey, secretBytes(found) > secretBytes(own), text, found, ordinal, places.to(part, path)}
			hits = append(hits, hit)
			if isKey {
				hit.place.shown = detect.Redact(text, found)
			}
		}
		return text
	})
	return hits
}

func secretBytes(found []detect.Finding) (total int) {
	covered := 0
	for _, f := range found {
		if f.Category == detect.Secret && f.End > covered {
			total, covered = total+f.End-max(f.Start, covered), f.End
		}
	}
	return total
}

// Hides reports whether concealing the text could hide from a person what a call does. The model
// can make any word a secret, a host or an amount too, by also giving it as a password.
func (h Hit) Hides() bool {
	return h.Echo && h.Carried() && !slices.ContainsFunc([]string{"confirm", "repeat", "retype", "again"}, func(word string) bool {
		return strings.Contains(strings.ToLower(nearestKey(h.Path())), word)
	})
}

func withEchoes(found []detect.Finding, text string, secrets map[string]string) []detect.Finding {
	var echoes []detect.Finding
	for secret, kind := range secrets {
		for start := 0; ; start += len(secret) {
			at := strings.Index(text[start:], secret)
			if at < 0 {
				break
			}
			start += at
			echoes = append(echoes, detect.Finding{Category: detect.Secret, Kind: kind, Start: start, End: start + len(secret)})
		}
	}
	return merged(found, echoes)
}

// merged returns the findings of both lists in order, less each that lies within another like it.
func merged(found, more []detect.Finding) []detect.Finding {
	if len(more) == 0 {
		return found
	}
	all := slices.Concat(found, more)
	slices.SortStableFunc(all, func(a, b detect.Finding) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	covered := map[string]int{}
	return slices.DeleteFunc(all, func(f detect.Finding) bool {
		group := f.Category
		if group != detect.Secret { // A rule may name any of the kinds that overlap.
			group = f.Kind
		}
		repeats := f.End <= covered[group]
		covered[group] = max(covered[group], f.End)
		return repeats
	})
}

func nearestKey(path []jsonv.Step) string {
	for _, step := range slices.Backward(path) {
		if step.Index < 0 {
			// The end of a name says most, and a long one is not read again for each element.
			return step.Key[max(0, len(step.Key)-MaxName):]
		}
	}
	return ""
}

// Replace returns a copy of c in which the text of each hit is what replace makes of it.
// The hits come from c.Scan, in its order; some may have been left out.
func (c *Call) Replace(hits []Hit, replace func(Hit) string) *Call {
	return c.rewrite(func(ordinal int, _ string, _ []jsonv.Step, text string, _ bool) string {
		if len(hits) > 0 && hits[0].ordinal == ordinal {
			text, hits = replace(hits[0]), hits[1:]
		}
		return text
	})
}

// rewrite is the one walk over a call's free text, so every user numbers it alike.
func (c *Call) rewrite(visit func(ordinal int, part string, path []jsonv.Step, text string, isKey bool) string) *Call {
	out, ordinal := *c, 0
	fields, part := out.fields(), ""
	each := func(path []jsonv.Step, text string, isKey bool) string {
		ordinal++
		return visit(ordinal, part, path, text, isKey)
	}
	for i := range fields {
		f := &fields[i]
		part = f.name
		switch {
		case f.name == "agent" || f.name == "tool" || f.name == "origin": // checked on input
		case f.text != nil && *f.text != "":
			*f.text = each(nil, *f.text, false)
		case f.kind == jsonv.Object && f.value.Kind != jsonv.Missing:
			*f.value = f.value.Rewrite(each)
		}
	}
	return &out
}

// A place is the last step of a path. Hits share the steps that they have in common, so
// their memory does not grow with their depth.
type place struct {
	parent *place
	step   jsonv.Step
	// shown is the step's key with whatever was found in it masked.
	shown string
}

// A trail is the places on the way to the latest hit.
type trail struct {
	part   string
	places []*place
}

func (t *trail) to(part string, path []jsonv.Step) (p *place) {
	if part != t.part {
		*t = trail{part: part}
	}
	for i, step := range path {
		if i == len(t.places) || t.places[i].step != step {
			t.places = append(t.places[:i], &place{p, step, step.Key})
		}
		p = t.places[i]
	}
	return p
}

func (h Hit) places() []*place {
	var places []*place
	for p := h.place; p != nil; p = p.parent {
		places = append(places, p)
	}
	slices.Reverse(places)
	return places
}

// Path is the text's place inside its Part.
func (h Hit) Path() []jsonv.Step {
	var path []jsonv.Step
	for _, p := range h.places() {
		path = append(path, p.step)
	}
	return path
}

const maxField = 200

// Field names the text's place, as in "rows[2].email", and holds nothing that was found.
func (h Hit) Field() string {
	var name strings.Builder
	if h.Part != "args" {
		name.WriteString(h.Part)
	}
	for _, p := range h.places() {
		if p.step.Index >= 0 {
			name.WriteString("[" + strconv.Itoa(p.step.Index) + "]")
			continue
		}
		if name.Len() > 0 {
			name.WriteByte('.')
		}
		name.WriteString(textio.Clip(p.shown, maxField))
	}
	return textio.Clip(name.String(), maxField)
}

// maxFindings keeps an answer from being many times the size of its call.
const maxFindings = 1000

// Findings lists what hits hold, with their fields. Past maxFindings it adds just one of each new kind.
func Findings(hits []Hit) []detect.Finding {
	all, listed := []detect.Finding{}, map[string]bool{}
	for _, hit := range hits {
		for _, f := range hit.Findings {
			if len(all) < maxFindings || !listed[f.Kind] {
				f.Field, listed[f.Kind] = hit.Field(), true
				all = append(all, f)
			}
		}
	}
	return all
}
