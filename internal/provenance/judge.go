package provenance

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/dest"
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
	found := wholeDestinations(text)
	if len(found) > 0 && (strings.HasPrefix(value, "http://") || strings.HasPrefix(value, "https://") || found[0].Address != "") {
		return found
	}
	return []dest.Dest{{Name: value}}
}

// Links returns the hosts of the links in text, with the zero Dest for one that is unclear.
func Links(text string) []dest.Dest {
	var hosts []dest.Dest
	for n := range names(lower(text)) {
		if n.unclear {
			hosts = append(hosts, dest.Dest{})
		} else if n.link {
			hosts = append(hosts, n.Dest)
		}
	}
	return hosts
}

// A Sighting is the facts of one source that one event added.
type Sighting struct {
	Source Source
	// Tool is the one whose result it was.
	Tool    string
	Digests []uint64
}

// maxReasons is how many unsourced targets a decision tells of.
const maxReasons = 5

// Unsourced says which targets lack a source that is good enough, and where they were seen.
// The sightings are oldest first.
func Unsourced(targets []Target, mode Mode, seen []Sighting, hash Hasher) (reasons []string) {
	checked := map[dest.Dest]bool{}
	for _, t := range targets {
		if checked[t.Dest] || len(reasons) == maxReasons {
			continue
		}
		checked[t.Dest] = true
		best := find(t.Dest, seen, hash)
		reason, tool := t.What, cmp.Or(best.Tool, "a tool")
		switch {
		case t.Dest == dest.Dest{}:
			reason += " cannot be read in just one way, so its source is unknown"
		case best.Source == Trusted, best.Source == Field && mode == Balanced:
			continue
		case best.Source == Field:
			reason += " came from a field in an untrusted result of " + tool + ", not from the user"
		case best.Source == Prose:
			reason += " came from the text of an untrusted result of " + tool + ", not from the user"
		default:
			reason += " has no known source, and this session has read untrusted results"
		}
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

// find returns the earliest sighting of d among those with the best source.
func find(d dest.Dest, seen []Sighting, hash Hasher) (best Sighting) {
	spellings := []fact{destFact(d)}
	// A channel, a person or a folder is the same with or without its sign, and a site without its www.
	if bare := strings.TrimSuffix(strings.TrimLeft(d.Name, "#@"), "/"); !d.Host && bare != d.Name && bare != "" {
		spellings = append(spellings, valueFact(tidy(bare)))
	}
	if d.Host && d.Address == "" {
		bare := strings.TrimPrefix(d.Name, "www.")
		spellings = []fact{destFact(dest.Dest{Name: bare, Host: true}), destFact(dest.Dest{Name: "www." + bare, Host: true})}
	}
	for _, f := range spellings {
		digest := hash(string(f))
		for _, s := range seen {
			if _, ok := slices.BinarySearch(s.Digests, digest); ok && s.Source > best.Source {
				best = s
			}
		}
	}
	return best
}
