package ledger

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/bridle/bridle/internal/state/store"
)

// A Doubt says that the store may have lost commits, and so may have forgotten what was spent. The zero Doubt is none.
type Doubt struct {
	// Why is from store.Origin.Moved.
	Why string `json:"why"`
	// Size and Time are the log's when this was noticed.
	Size int64     `json:"size"`
	Time time.Time `json:"time"`
	// Lost says that a running process had seen commits that are gone.
	Lost bool `json:"lost,omitzero"`
}

// Warning says what happened and what to run, and is empty if there is no doubt.
func (d Doubt) Warning() string {
	const withheld = ", so nothing that was asked or signed before is released until an operator runs `bridle audit restored`"
	switch {
	case d.Why == "":
		return ""
	case d.Lost:
		return "the store " + d.Why + ", and has lost commits" + withheld
	}
	return "the store " + d.Why + withheld + " or, if no commit was lost, `bridle audit intact`"
}

// A Present is a state as it stands now: its seal has the timing, the origin and the doubt that the next commit will have.
type Present struct {
	*State
	// Now is the log's time. Lifetimes and windows are measured by it.
	Now time.Time
	// Clock is what people's clocks are taken to show, for the dates that they sign or check. It is Now but after a jump.
	Clock time.Time
	// News says that something was noticed which the store's seal does not yet hold.
	News    bool
	reading reading
}

// Present looks at the clocks, and at where the store is, for a process that does not write.
func (c Config) Present(tx *store.Tx, s *State) (Present, error) { return c.present(tx, s, nil) }

// Present is Config.Present with what this process has seen.
func (w *Writer) Present(tx *store.Tx, s *State) (Present, error) {
	p, err := w.config.present(tx, s, w.anchor.Load())
	if lost := w.lostSince.Load(); err == nil && lost != nil && *lost == s.Seal.Settled && p.Seal.Doubt.Why != "" {
		p.News = p.News || !p.Seal.Doubt.Lost
		p.Seal.Doubt.Lost = true
	}
	return p, err
}

func (c Config) present(tx *store.Tx, s *State, a *anchor) (Present, error) {
	before, _ := c.uptime()
	clock, origin, err := tx.Observe(s.Seal.Origin)
	if err != nil {
		return Present{}, err
	}
	if c.NoOrigin {
		origin = store.Origin{}
	}
	r := reading{store: clock, own: time.Now(), follow: c.FollowClock}
	if c.Now != nil {
		r.store = c.Now()
		r.own = r.store
	}
	r.store, r.own = r.store.UTC().Truncate(time.Microsecond), r.own.UTC().Truncate(time.Microsecond)
	// A process that was held up between the two clocks cannot compare them.
	if after, ok := c.uptime(); ok && after-before < Wild/4 {
		r.uptime, r.anchor = after, a
	}
	p := Present{State: new(*s), reading: r}
	p.Now = r.reckon(&p.Seal)
	p.Clock = r.wall(p.Now)
	if why := origin.Moved(s.Seal.Origin); why != "" {
		p.Seal.Doubt = Doubt{why, s.Seal.Size, later(p.Now, p.Clock), s.Seal.Doubt.Lost}
	}
	p.Seal.Origin = origin
	was, is := s.Seal.Timing, p.Seal.Timing
	p.News = s.Seal.V > 1 && (origin != s.Seal.Origin || is.Lead != was.Lead || is.Unmeasured != was.Unmeasured)
	return p, nil
}

func (c Config) uptime() (time.Duration, bool) {
	switch {
	case c.Uptime != nil:
		return c.Uptime(), true
	case c.Now != nil:
		return 0, false
	}
	return uptime()
}

// moor has later readings measured from one that the store agrees with.
func (w *Writer) moor(r reading, now time.Time, t Timing) {
	if r.uptime != 0 {
		w.anchor.Store(&anchor{now, r.uptime, t.Lead, t.Shift})
	}
}

// Notice seals any news, so that other processes learn of it. If it cannot, the next write does.
func (w *Writer) Notice(ctx context.Context) {
	_ = w.Write(ctx, func(*Tx) error { return nil })
}

// Warnings says what an operator has to see to.
func (s *State) Warnings() []string {
	return slices.DeleteFunc([]string{s.Seal.Doubt.Warning(), s.Seal.Timing.warning()}, func(text string) bool { return text == "" })
}

// Doubted says why what was asked in a record may already have been granted and spent, or returns "".
func (s *State) Doubted(record int64) string {
	if record < s.Seal.Doubt.Size {
		return s.Seal.Doubt.Warning()
	}
	return ""
}

// Withheld says why what was granted in a record does not count now, though the log's time has not reached its expiry, or returns "".
func (s *State) Withheld(record int64, expires time.Time) string {
	t := s.Seal.Timing
	switch lapsedByClock := !t.Latest.Add(-t.lead()).Before(expires); {
	case record < s.Seal.Doubt.Size:
		return s.Seal.Doubt.Warning()
	case record < t.Unmeasured, record < t.Outrun && lapsedByClock:
		return "the store's clock has jumped since it was approved, so that may have expired; approve it again"
	case record < t.Disputed && lapsedByClock:
		return t.warning()
	}
	return ""
}

// Settle ends any doubt. voided says that all which could have been spent has been made void. The write must also append a record.
func (tx *Tx) Settle(voided bool) {
	tx.state.Seal.Doubt = Doubt{}
	if voided {
		tx.state.Seal.Settled = max(tx.state.Seal.Settled+1, tx.Table.now)
	}
}

// afterLoss returns the store's state if this process may go on from it, though it does not continue known. That is so
// once a restore has been declared, or when PostgreSQL itself tells of a failover which undid no freeze, key or policy.
func (w *Writer) afterLoss(tx *store.Tx, known *State) *State {
	s, err := w.check(tx, nil)
	if err != nil || s.Seal.Log != known.Seal.Log {
		return nil
	}
	if s.Seal.Settled > known.Seal.Settled {
		return s
	}
	p, err := w.config.Present(tx, s)
	if err != nil || p.Seal.Doubt.Why == "" || p.Seal.Origin.ServerMoved(known.Seal.Origin) == "" {
		return nil
	}
	lasting := func(c Control) Control {
		c = maps.Clone(c)
		maps.DeleteFunc(c, func(kind string, _ map[string]string) bool { return slices.Contains(w.config.SpentOnce, kind) })
		return c
	}
	if !maps.EqualFunc(lasting(s.Control), lasting(known.Control), maps.Equal) {
		return nil
	}
	w.lostSince.Store(new(s.Seal.Settled))
	return s
}
