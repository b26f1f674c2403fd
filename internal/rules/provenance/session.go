package provenance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/dest"
)

// A Mode is how much a policy asks of a target's source.
type Mode string

// The modes.
const (
	Off      Mode = "off"
	Balanced Mode = "balanced"
	Strict   Mode = "strict"
)

// A Target is something that a call acts on or sends to.
type Target struct {
	// What names it for people, without its value.
	What string
	// Dest is the target. The zero Dest is one that could not be read, and has no source.
	Dest dest.Dest
}

// Named returns what an argument that is declared a target names: the host of a web link,
// addresses, or else its whole text.
func Named(text string) []dest.Dest {
	value := tidy(text)
	if value == "" {
		return nil
	}
	found, ok := dest.Parse(text)
	if ok && len(found) > 0 && (strings.HasPrefix(value, "http://") || strings.HasPrefix(value, "https://") || found[0].Address != "") {
		return found
	}
	return []dest.Dest{{Name: value}}
}

// unescape undoes the spellings of a link that its reader would.
var unescape = strings.NewReplacer(`\/`, "/", "。", ".", "．", ".", "&#46;", ".", "&#x2e;", ".", "&period;", ".")

// Links returns the hosts of the links in text, with the zero Dest for one that is unclear.
func Links(text string) []dest.Dest {
	var hosts []dest.Dest
	for n := range names(unescape.Replace(lower(text))) {
		if n.unclear {
			hosts = append(hosts, dest.Dest{})
		} else if n.link {
			hosts = append(hosts, n.Dest)
		}
	}
	return hosts
}

const (
	// maxReasons is how many arguments a decision tells of.
	maxReasons = 5
	// maxTargets bounds the work that one call does while the store is locked.
	maxTargets = 1000
)

// unsourced says which targets lack a source that is good enough, and where they were seen.
func unsourced(targets []Target, mode Mode, seen *Seen, hash Hasher) (reasons []string) {
	checked, told := map[dest.Dest]bool{}, map[string]bool{}
	for _, t := range targets {
		if checked[t.Dest] || told[t.What] || len(reasons) == maxReasons {
			continue
		}
		checked[t.Dest] = true
		if len(checked) > maxTargets {
			return append(reasons, fmt.Sprintf("the call has more targets than the %d whose sources are looked for", maxTargets))
		}
		best := seen.find(t.Dest, hash)
		reason, tool := t.What, cmp.Or(best.Tool, "a tool")
		switch {
		case t.Dest == dest.Dest{}:
			reason += " cannot be read in just one way, so its source is unknown"
		case best.Source >= Trusted, best.Source == Field && mode == Balanced:
			continue
		case best.Source == Field:
			reason += " came from a field in an untrusted result of " + tool + ", not from the user"
		case best.Source == Prose:
			reason += " came from the text of an untrusted result of " + tool + ", not from the user"
		default:
			reason += " has no known source, and this session has read untrusted results"
		}
		reasons, told[t.What] = append(reasons, reason), true
	}
	return reasons
}

// Sources tells, for people, where targets were seen. It gives a few of each source, from the weakest.
func Sources(targets []Target, seen *Seen, hash Hasher) []intent.Source {
	from := [...]string{"unknown", Prose: "untrusted_text", Field: "untrusted_field", Trusted: "trusted_result", Asked: "prompt"}
	var found [len(from)][]intent.Source
	for i, t := range targets {
		var best Sighting
		if t.Dest != (dest.Dest{}) && i < maxTargets {
			best = seen.find(t.Dest, hash)
		}
		rank := min(best.Source, Asked)
		if s := (intent.Source{Target: t.What, From: from[rank], Tool: best.Tool}); len(found[rank]) < maxReasons &&
			!slices.Contains(found[rank], s) {
			found[rank] = append(found[rank], s)
		}
	}
	return slices.Concat(found[:]...)
}

// A Session is the state of one that has read untrusted text. Any other is nil, and gives no cause for distrust.
type Session struct {
	// Alarm, if not empty, tells of an injection or of a result that could not be read.
	Alarm string
	// Prompted says that the user has spoken since.
	Prompted bool
}

// A session keeps what an event showed for Life, and MaxSightings events of each source.
const (
	Life         = 24 * time.Hour
	MaxSightings = 1000
)

// After returns the state that follows an event with these findings. It is s itself if nothing changes.
func (s *Session) After(e *call.Event, trusted bool, findings []intent.Finding) *Session {
	at := slices.IndexFunc(findings, func(f intent.Finding) bool { return f.Category == detect.Injection })
	switch {
	case e.Unread && e.Excess != "":
		return &Session{Alarm: "a result in this session could not be read: " + e.Excess}
	case e.Unread:
		return &Session{Alarm: "a result in this session could not be read"}
	case e.Kind == intent.Result && at >= 0:
		return &Session{Alarm: fmt.Sprintf("a result of %s in this session held an injection (%s)", cmp.Or(e.Tool, "a tool"), findings[at].Kind)}
	case s == nil && !trusted:
		return &Session{}
	case s != nil && e.Kind == intent.Prompt && !s.Prompted:
		return &Session{Alarm: s.Alarm, Prompted: true}
	}
	return s
}

// Distrust says why a call with these targets may be acting on an outsider's word, if it may.
func (s *Session) Distrust(targets []Target, mode Mode, seen *Seen, hash Hasher) []string {
	if s == nil {
		return nil
	}
	reasons := unsourced(targets, mode, seen, hash)
	if s.Alarm != "" && (mode == Strict || !s.Prompted) {
		reasons = append(reasons, s.Alarm)
	}
	return reasons
}

// KeepWarnings returns the sources of a call's repeat, after the untrusted ones of its earlier tries:
// a repeat from another session must not wash those out.
func KeepWarnings(earlier, repeat []intent.Source) []intent.Source {
	var kept []intent.Source
	for _, s := range earlier {
		if strings.HasPrefix(s.From, "untrusted") && !slices.Contains(repeat, s) && len(kept) < 2*maxReasons {
			kept = append(kept, s)
		}
	}
	return append(kept, repeat...)
}
