package provenance

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bridle/bridle/detect"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
)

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
// The sightings are oldest first.
func (s *Session) Distrust(targets []Target, mode Mode, seen []Sighting, hash Hasher) []string {
	if s == nil {
		return nil
	}
	reasons := unsourced(targets, mode, seen, hash)
	if s.Alarm != "" && (mode == Strict || !s.Prompted) {
		reasons = append(reasons, s.Alarm)
	}
	return reasons
}

// Keep drops the oldest sightings of a source that a session has no room for, as a store does.
func Keep(seen []Sighting, source Source) []Sighting {
	room := 8 * Bound
	for i, s := range slices.Backward(seen) {
		if s.Source != source {
			continue
		}
		room -= max(8*len(s.Digests), (8*Bound+MaxSightings-1)/MaxSightings)
		if room < 0 {
			seen = slices.Delete(seen, i, i+1)
		}
	}
	return seen
}
