package guard

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

// A Detector is a policy's own. Its name is the kind of its findings.
type Detector struct {
	Name, Category string
	// It has a Pattern or a Service.
	Pattern *regexp.Regexp
	Service *Service
}

// A Service is an outside detector, which is asked over HTTP.
type Service struct {
	URL string
	// Presidio says that it has the API of Presidio's analyzer, to which Language and Entities belong.
	Presidio bool
	Language string
	Entities []string
	// Threshold is the least score that counts.
	Threshold float64
	Timeout   time.Duration
	// Tools, if not nil, are the ones whose calls and results it sees.
	Tools []glob.Glob
}

// A Span is a stretch of a text, in bytes.
type Span struct{ Start, End int }

// An Asker puts a text to an outside detector, and reports whether that answered. A nil Asker never has an answer.
type Asker func(d *Detector, text string) (found []Span, answered bool)

// FindsNothing is the Asker of whatever tries a policy out, and calls no service.
func FindsNothing(*Detector, string) ([]Span, bool) { return nil, true }

var categories = []string{detect.Secret, detect.PII, detect.Code, detect.Injection}

const maxServiceTimeout = 15 * time.Second

func (l *loader) detector(key, n *doc.Node) {
	l.Part = fmt.Sprintf("detector %q", key.Text)
	d := &Detector{Name: key.Text}
	if d.Name == "" || len(d.Name) > 40 || strings.Trim(d.Name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		l.Fail(key, "a detector's name goes into masks; use up to 40 lower-case letters, digits and _")
	} else if slices.Contains(categories, d.Name) {
		l.Fail(key, "this is the name of a category; give the detector one of its own")
	}
	l.policy.Detectors = append(l.policy.Detectors, d)
	if !l.Object(n, "a detector", "category", "pattern", "url", "api", "language", "entities", "threshold", "timeout", "tool") {
		return
	}
	l.Require(n, "category")
	d.Category = l.OneOf(n.Get("category"), "category", categories...)
	switch pattern := n.Get("pattern"); {
	case pattern == nil && n.Get("url") == nil:
		l.Fail(n, "a detector needs a pattern, or the url of a service")
	case pattern == nil:
		d.Service = l.service(n)
	case len(n.Keys) > 2:
		l.Fail(n, "a detector with a pattern has a category and nothing else; the other keys are for one with a url")
	default:
		d.Pattern = l.ownPattern(pattern)
	}
}

func (l *loader) ownPattern(n *doc.Node) *regexp.Regexp {
	text := l.Text(n, "pattern")
	re, err := l.regexps.Compile(text)
	switch {
	case err != nil:
		l.Fail(n, "bad pattern: "+err.Error())
	case text != "" && re.MatchString(""):
		l.Fail(n, "the pattern matches an empty text, and so is found everywhere; use + in place of *")
	}
	return re
}

func (l *loader) service(n *doc.Node) *Service {
	s := &Service{
		URL: l.Text(n.Get("url"), "url"), Presidio: l.OneOf(n.Get("api"), "api", "plain", "presidio") == "presidio",
		Language: cmp.Or(l.Text(n.Get("language"), "language"), "en"), Threshold: 0.5, Timeout: 2 * time.Second,
		Tools: l.toolGlobs(n.Get("tool")),
	}
	if u, err := url.Parse(s.URL); s.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil) {
		l.Fail(n.Get("url"), "url must be an http or https address with no password, such as http://localhost:5002/analyze")
	}
	for _, item := range l.Texts(n.Get("entities"), "entities") {
		s.Entities = append(s.Entities, item.Text)
	}
	if own := cmp.Or(n.Get("entities"), n.Get("language")); own != nil && !s.Presidio {
		l.Fail(own, "entities and language are for Presidio; add api: presidio, or remove them")
	}
	if threshold := l.Amount(n.Get("threshold"), "threshold"); threshold.Kind == jsonv.Number {
		s.Threshold = threshold.Float()
	}
	if s.Threshold > 1 {
		l.Fail(n.Get("threshold"), "no score is above 1, so nothing would be found; give a threshold from 0 to 1")
	}
	if text := l.Label(n.Get("timeout"), "timeout"); text != "" {
		s.Timeout = textio.Duration(text)
	}
	if s.Timeout <= 0 || s.Timeout > maxServiceTimeout {
		l.Fail(n.Get("timeout"), fmt.Sprintf("timeout must be a length of time of up to %s, such as 500ms", maxServiceTimeout))
	}
	return s
}

// category returns that of a kind, built in or the policy's own, or of a category itself. It is empty if there is none.
// One's own comes first, so that a policy keeps its meaning when Bridle gains a kind of the same name.
func (p *Policy) category(name string) string {
	for _, d := range p.Detectors {
		if d.Name == name {
			return d.Category
		}
	}
	for _, category := range categories {
		if name == category || slices.Contains(detect.Kinds(category), name) {
			return category
		}
	}
	return ""
}

func (p *Policy) maskable(name string) bool { return isMaskable(p.category(name)) }

func isMaskable(category string) bool { return category == detect.Secret || category == detect.PII }

// isUnscanned reports whether a finding stands for an outside detector that gave no answer. Such a one has an empty span,
// and is stored like any other, so that replay sees the same doubt.
func isUnscanned(f detect.Finding) bool { return f.Start == f.End }

// Detect adds what the policy's own detectors find to the hits of c.Scan, or to those that were stored with c.
func (p *Policy) Detect(c *call.Call, hits []call.Hit, ask Asker) []call.Hit {
	isStale := func(hit call.Hit) bool { return slices.ContainsFunc(hit.Findings, p.findsAfresh) }
	if p.Detectors == nil && !slices.ContainsFunc(hits, isStale) {
		return hits
	}
	texts := c.Texts(hits)
	var sent []*call.Hit
	for i := range texts {
		hit := &texts[i]
		hit.Findings = p.matchPatterns(hit.Text, slices.DeleteFunc(hit.Findings, p.findsAfresh))
		if hit.Carried() && !hit.IsKey && hit.Text != "" {
			sent = append(sent, hit)
		}
	}
	for _, d := range p.Detectors {
		if d.sees(c.Tool) && sent != nil {
			d.ask(sent, ask)
		}
	}
	return call.Found(texts)
}

// maxMatches bounds the findings of one pattern in one text. Past it, the rest of the text counts as one.
const maxMatches = 10_000

func (p *Policy) matchPatterns(text string, found []detect.Finding) []detect.Finding {
	for _, d := range p.Detectors {
		if d.Pattern == nil {
			continue
		}
		for i, at := range d.Pattern.FindAllStringIndex(text, maxMatches+1) {
			if i == maxMatches {
				at[1] = len(text)
			}
			if at[0] < at[1] {
				found = append(found, detect.Finding{Category: d.Category, Kind: d.Name, Start: at[0], End: at[1]})
			}
		}
	}
	return found
}

// findsAfresh reports whether a finding that was stored with a call is of a pattern, which may since have changed.
// A secret is gone from the stored text, so its finding stays.
func (p *Policy) findsAfresh(f detect.Finding) bool {
	return f.Category != detect.Secret && !slices.Contains(detect.Kinds(f.Category), f.Kind) &&
		!slices.ContainsFunc(p.Detectors, func(d *Detector) bool { return d.Name == f.Kind && d.Service != nil })
}

func (d *Detector) sees(tool string) bool {
	return d.Service != nil && (d.Service.Tools == nil || tool == "" || glob.Any(d.Service.Tools, strings.ToLower(tool)))
}

// between parts the texts of a call, which a service gets as one.
const between = "\n\n"

// ask adds what a service finds in some texts. It is sent each with its secrets blanked out, byte for byte.
func (d *Detector) ask(texts []*call.Hit, ask Asker) {
	var all []byte
	starts := make([]int, len(texts))
	for i, hit := range texts {
		starts[i], all = len(all), append(append(all, hit.Text...), between...)
		for _, f := range hit.Findings {
			for at := f.Start; f.Category == detect.Secret && at < f.End; at++ {
				all[starts[i]+at] = '*'
			}
		}
	}
	var spans []Span
	answered := false
	if ask != nil {
		spans, answered = ask(d, string(all[:len(all)-len(between)]))
	}
	if !answered {
		texts[0].Findings = append(texts[0].Findings, detect.Finding{Category: d.Category, Kind: d.Name})
	}
	for _, span := range spans {
		first, _ := slices.BinarySearch(starts, span.Start+1)
		for i := max(first-1, 0); i < len(texts) && starts[i] < span.End; i++ {
			f := detect.Finding{Category: d.Category, Kind: d.Name, Start: max(span.Start-starts[i], 0)}
			f.End = min(span.End-starts[i], len(texts[i].Text))
			if f.Start < f.End {
				texts[i].Findings = append(texts[i].Findings, f)
			}
		}
	}
}
