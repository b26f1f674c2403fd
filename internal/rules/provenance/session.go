package provenance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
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
	// Role is empty if no approval vouches for it.
	Role Role
	// Link is the Exact link, if a read-only tool is to fetch it.
	Link string
}

// A Call is what provenance asks about one.
type Call struct {
	Targets []Target
	// AskedWith has lists of stems. A prompt must have had one from each.
	AskedWith [][]string
}

// Equal reports whether two calls ask the same of a session.
func (c Call) Equal(other Call) bool {
	return slices.Equal(c.Targets, other.Targets) && slices.EqualFunc(c.AskedWith, other.AskedWith, slices.Equal)
}

// NeedsSeen reports whether the session's sightings bear on the call.
func (c Call) NeedsSeen() bool { return c.Targets != nil || c.AskedWith != nil }

// source returns the best sighting of a target, and whether that is good enough.
func (seen *Seen) source(t Target, mode Mode, hash Hasher) (Sighting, bool) {
	if t.Dest == (dest.Dest{}) {
		return Sighting{}, false
	}
	best := seen.best(destFact(t.Dest), hash)
	if best.Source == Asked || best.Source == Trusted || best.Source == Field && mode == Balanced {
		return best, true
	}
	if t.approvable() && seen.has(Approved, approvedFact(t.voucher(hash)), hash) {
		return Sighting{Source: Approved}, true
	}
	return best, t.Link != "" && seen.has(Linked, linkFact(t.Link), hash)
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
	checked, refused, told := map[Target]bool{}, map[dest.Dest]bool{}, map[string]bool{}
	for _, t := range targets {
		asked := Target{Dest: t.Dest, Role: t.Role, Link: t.Link}
		if checked[asked] || refused[t.Dest] || told[t.What] || len(reasons) == maxReasons {
			continue
		}
		checked[asked] = true
		if len(checked) > maxTargets {
			return append(reasons, fmt.Sprintf("the call has more targets than the %d whose sources are looked for", maxTargets))
		}
		best, enough := seen.source(t, mode, hash)
		reason, tool := t.What, cmp.Or(best.Tool, "a tool")
		switch {
		case t.Dest == dest.Dest{}:
			reason += " cannot be read in just one way, so its source is unknown"
		case enough:
			continue
		case best.Source == Field:
			reason += " came from a field in an untrusted result of " + tool + ", not from the user"
		case best.Source == Steered:
			reason += " came from a field in an untrusted result of " + tool + ", whose own arguments an outsider may have chosen"
		case best.Source == Prose:
			reason += " came from the text of an untrusted result of " + tool + ", not from the user"
		default:
			reason += " has no known source, and this session has read untrusted results"
		}
		reasons, told[t.What], refused[t.Dest] = append(reasons, reason), true, true
	}
	return reasons
}

// Sources tells, for people, where targets were seen. It gives a few of each source, from the weakest.
func Sources(targets []Target, mode Mode, seen *Seen, hash Hasher) []intent.Source {
	from := [...]string{
		"unknown", Prose: "untrusted_text", Field: "untrusted_field", Trusted: "trusted_result", Asked: "prompt", Approved: "approval",
	}
	var found [len(from)][]intent.Source
	for i, t := range targets {
		var best Sighting
		if i < maxTargets {
			best, _ = seen.source(t, mode, hash)
		}
		rank := best.Source
		if rank == Steered {
			rank = Field
		}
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
	// AlarmEvent is the id of that result, or 0.
	AlarmEvent int64
	// Prompted says that the user has spoken since.
	Prompted bool
	// Told is the end of the chain over the sightings of that source. It is zero once any may be lost.
	Told uint64
}

// A session keeps what an event showed for Life, and MaxSightings events of each source.
const (
	Life         = 24 * time.Hour
	MaxSightings = 1000
)

// Distrust says why a call may be acting on an outsider's word, if it may.
func (s *Session) Distrust(c Call, mode Mode, seen *Seen, hash Hasher) []string {
	if s == nil {
		return nil
	}
	reasons := unsourced(c.Targets, mode, seen, hash)
	for _, stems := range c.AskedWith {
		if !slices.ContainsFunc(stems, func(stem string) bool { return seen.has(Asked, stemFact(stem), hash) }) {
			reasons = append(reasons, "no prompt asked for this with a word that begins with "+strings.Join(stems, " or ")+
				", and this session has read untrusted results")
		}
	}
	if s.alarmed(mode) {
		reasons = append(reasons, s.Alarm)
	}
	return reasons
}

func (s *Session) alarmed(mode Mode) bool { return s.Alarm != "" && (mode == Strict || !s.Prompted) }

// Causes returns the ids of a few of the results that Distrust tells of. Nothing is decided by them.
func (s *Session) Causes(c Call, mode Mode, seen *Seen, hash Hasher) (events []int64) {
	note := func(event int64) {
		if event != 0 && len(events) < maxReasons && !slices.Contains(events, event) {
			events = append(events, event)
		}
	}
	if s.alarmed(mode) {
		note(s.AlarmEvent)
	}
	for _, t := range c.Targets[:min(len(c.Targets), maxTargets)] {
		if best, enough := seen.source(t, mode, hash); !enough {
			note(best.Event)
		}
	}
	return events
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
