package widen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/evidence/widen/sat"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/guard"
)

// A finding stands for all of one kind that lie where the versions treat them alike.
type finding struct {
	category, kind string
	treatment
	// part is the intent's field that an example puts it in, and path its place there. A recipient's own address has neither.
	part    string
	path    cond.Path
	present sat.Lit
}

// A treatment says for each version whether a finding counts, and whether masking it would block the call.
type treatment struct{ counts, steers [2]bool }

func (f finding) among(names []string) bool {
	return slices.Contains(names, f.category) || slices.Contains(names, f.kind)
}

func (f finding) maskable() bool { return f.category == detect.Secret || f.category == detect.PII }

// findFindings has a finding for each kind that is named, and one for the rest of each category.
func (q *question) findFindings() {
	var named []string
	spare := q.spareKey()
	locations := []finding{{part: "payload"}, {part: "args", path: spare}, {part: "target"}}
	for _, s := range []*side{q.old, q.next} {
		for _, r := range s.rules {
			named = append(named, r.Carrying...)
		}
		for _, w := range s.waivers {
			named, locations = append(named, w.Kinds...), append(locations, finding{part: "args", path: cond.Path(w.Field)})
		}
		for _, path := range s.tool.Steering() {
			locations = append(locations, finding{part: "args", path: path}, finding{part: "args", path: path + "." + spare})
		}
	}
	locations = append(locations, finding{part: "destination"})
	for _, h := range guard.Hazards {
		rest := true
		for _, kind := range kindsOf(h.Name) {
			isAddress := kind == "email" || kind == "phone" || kind == "ip"
			if slices.Contains(named, kind) || rest || isAddress && q.readsOtherRecipients() {
				q.addFindings(h.Name, kind, locations, isAddress)
				rest = rest && slices.Contains(named, kind)
			}
		}
	}
	for _, f := range slices.Backward(q.findings) {
		q.prefer(plain, f.present.Not())
	}
}

// spareKey returns one that no waiver or declaration names, to stand for all such.
func (q *question) spareKey() cond.Path {
	named := jsonv.Fold(fmt.Sprint(q.old.waivers, q.next.waivers, q.old.tool.Steering(), q.next.tool.Steering()))
	key := "note"
	for n := 2; strings.Contains(named, jsonv.Fold(key)); n++ {
		key = fmt.Sprint("note", n)
	}
	return cond.Path(key)
}

func (q *question) readsOtherRecipients() bool {
	return q.destinations.sources[0].arguments != nil || q.destinations.sources[1].arguments != nil
}

func (q *question) addFindings(category, kind string, locations []finding, isAddress bool) {
	seen := map[treatment]bool{}
	add := func(f finding) {
		f.category, f.kind = category, kind
		if !f.maskable() {
			f.steers = [2]bool{}
		}
		if !seen[f.treatment] && f.counts != [2]bool{} {
			f.present, seen[f.treatment] = q.Var(), true
			q.findings = append(q.findings, f)
		}
	}
	for _, f := range locations {
		f.category, f.kind = category, kind
		for i, s := range []*side{q.old, q.next} {
			f.counts[i], f.steers[i] = !s.waives(f), s.steers(f)
		}
		add(f)
		// A waiver looks at no place in a list, so one field may be both waived and declared in ways that no spot shows.
		for i := 0; i < 4 && f.counts != [2]bool{true, true} && (q.old.declaresAnIndex() || q.next.declaresAnIndex()); i++ {
			f.steers = [2]bool{i&1 == 1, i&2 == 2}
			add(f)
		}
	}
	if !isAddress || !q.readsOtherRecipients() {
		return
	}
	// An address is no finding to the version that takes it for the recipient.
	from := len(q.findings)
	for i := range 8 {
		add(finding{treatment: treatment{[2]bool{i&1 == 0, i&1 == 1}, [2]bool{i&2 == 2, i&4 == 4}}})
	}
	sources := q.destinations.sources
	for _, f := range q.findings[from:] {
		q.implies(f.present, q.Or(q.Any(sources[0].has...), q.Any(sources[1].has...)))
	}
}

func (s *side) waives(f finding) bool {
	field := f.part
	if f.part == "args" {
		field = string(f.path)
	}
	return slices.ContainsFunc(s.waivers, func(w guard.Waiver) bool { return w.Field == field && f.among(w.Kinds) })
}

func (s *side) steers(f finding) bool {
	if f.part != "args" {
		return f.part != "payload"
	}
	var steps []jsonv.Step
	for key := range strings.SplitSeq(string(f.path), ".") {
		steps = append(steps, jsonv.Step{Key: key, Index: -1})
	}
	return slices.ContainsFunc(s.tool.Steering(), func(path cond.Path) bool { return path.Covers(steps) })
}

func (s *side) declaresAnIndex() bool {
	return slices.ContainsFunc(s.tool.Steering(), func(path cond.Path) bool {
		return slices.ContainsFunc(strings.Split(string(path), "."), func(key string) bool { return cond.Index(key) >= 0 })
	})
}

func (q *question) carries(s *side, names []string) sat.Lit {
	var some []sat.Lit
	for _, f := range q.findings {
		if f.counts[q.which(s)] && f.among(names) {
			some = append(some, f.present)
		}
	}
	return q.Any(some...)
}

// needsRecipient reports whether what was found has an address that one version alone counts.
func (q *question) needsRecipient() bool {
	return slices.ContainsFunc(q.findings, func(f finding) bool { return f.part == "" && q.Holds(f.present) })
}

// placeFindings puts the findings that were found in a call.
func (q *question) placeFindings(in *candidate) {
	join := func(text *string, sample string) {
		if in.second { // A condition may look at the end of the text.
			*text, sample = sample, *text
		}
		*text = strings.TrimSpace(*text + "\n\n" + sample)
	}
	for _, f := range q.findings {
		if !q.Holds(f.present) {
			continue
		}
		switch sample := detect.Sample(f.kind); f.part {
		case "payload":
			join(&in.payload, sample)
		case "target":
			join(&in.target, sample)
		case "destination":
			join(&in.destination, sample)
		case "args":
			was, _ := f.path.Get(in.args)
			join(&was.Text, sample)
			in.args = put(in.args, f.path, jsonv.NewString(was.Text))
		}
	}
}

// kindsOf lists a category's kinds, beginning with those that make the plainest examples.
func kindsOf(category string) []string {
	plainest := []string{"credential", "override", "card", "email", "iban", "ip", "phone", "ssn"}
	kinds := detect.Kinds(category)
	first := slices.DeleteFunc(slices.Clone(plainest), func(kind string) bool { return !slices.Contains(kinds, kind) })
	return append(first, slices.DeleteFunc(kinds, func(kind string) bool { return slices.Contains(plainest, kind) })...)
}
