package recall

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/rules/cond"
)

// A Clock is a cond.Past that knows the time alone. The zero time is not known.
type Clock time.Time

// Recall implements cond.Past.
func (c Clock) Recall(q cond.Question) jsonv.Value {
	if q.About != cond.Now || time.Time(c).IsZero() {
		return jsonv.Value{}
	}
	return jsonv.NewString(time.Time(c).UTC().Format(time.RFC3339Nano))
}

// A Fact is something that a decision read. Its Answer is empty if that was not known.
type Fact struct {
	cond.Question
	Answer jsontext.Value `json:"answer,omitzero"`
}

// A Reader is a cond.Past that notes what is read of another.
type Reader struct {
	Past  cond.Past
	Facts []Fact
	asked map[cond.Question]jsonv.Value
}

// Recall implements cond.Past.
func (r *Reader) Recall(q cond.Question) jsonv.Value {
	answer, asked := r.asked[q]
	if !asked {
		if r.asked == nil {
			r.asked = map[cond.Question]jsonv.Value{}
		}
		answer = r.Past.Recall(q)
		r.asked[q] = answer
		r.Facts = append(r.Facts, Fact{q, answer.Canonical()})
	}
	return answer
}

// Stored is a cond.Past that gives again what a decision read.
type Stored struct {
	Facts []Fact
	// Time is the decision's.
	Time time.Time
	// Missed says that it has been asked something else, and has answered that as unknown.
	Missed bool
}

// Recall implements cond.Past.
func (s *Stored) Recall(q cond.Question) jsonv.Value {
	if q.About == cond.Now {
		return Clock(s.Time).Recall(q)
	}
	at := slices.IndexFunc(s.Facts, func(f Fact) bool { return f.Question == q })
	if at < 0 {
		s.Missed = true
		return jsonv.Value{}
	}
	return jsonv.Own(s.Facts[at].Answer)
}

// A Map is a Storage in memory, whose time stands still.
type Map map[string][]byte

// Get implements Storage.
func (m Map) Get(name string) ([]byte, bool) {
	value, found := m[name]
	return value, found
}

// Put implements Storage.
func (m Map) Put(name string, value []byte, _ time.Duration, _ bool) { m[name] = value }
