package ledger

import (
	"fmt"
	"time"
)

// The log's time is the store's clock plus a lead, which is zero until the clock jumps. The lead then takes up
// the jump, so that the log's time neither goes back nor stands still nor leaps, and windows and lifetimes keep their length.

const (
	// Wild is the least difference between clocks that counts as a jump, and that people are told of.
	Wild = time.Minute
	// jitter is the longest that the log's time stands still for a clock that is behind it.
	jitter = time.Second
)

// Timing is what the seal holds about time. Lengths are in microseconds.
type Timing struct {
	// Latest is the log's time at the latest commit, which may have had no record.
	Latest time.Time `json:"latest,omitzero"`
	Lead   int64     `json:"lead,omitzero"`
	// Shift is how far the log's time has been set back in all. Added to it, it gives a time that never goes back.
	Shift int64 `json:"shift,omitzero"`
	// SetBack is what the clock read when it was last found far behind the log.
	SetBack time.Time `json:"setBack,omitzero"`
	// Unmeasured is the size of the log when it last went through a time of unknown length.
	Unmeasured int64 `json:"unmeasured,omitzero"`
	// Disputed is its size when a process's clock was believed over PostgreSQL's, for as long as that stands.
	Disputed int64 `json:"disputed,omitzero"`
	// Outrun is its size when a process's clock last jumped forward with the store's, for as long as the log is behind them.
	// The machine may have been paused, and the time have passed.
	Outrun int64 `json:"outrun,omitzero"`
}

func (t Timing) lead() time.Duration { return time.Duration(t.Lead) * time.Microsecond }

// An anchor ties the log's time to this process's monotonic clock, for as long as nobody else changes the lead or the shift.
type anchor struct {
	now         time.Time
	uptime      time.Duration
	lead, shift int64
}

// A reading is the clocks at one moment.
type reading struct {
	// store is the store's clock, and own this process's. On SQLite they are one.
	store, own time.Time
	uptime     time.Duration
	// anchor is nil if there is no monotonic clock to go by.
	anchor *anchor
	// follow is Config.FollowClock.
	follow bool
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// expected returns the log's time by the monotonic clock, and how far clocks may have drifted from that. It has
// none if another process has since moved the time.
func (r reading) expected(t Timing, floor time.Time) (_ time.Time, slack time.Duration, ok bool) {
	if r.anchor == nil || r.anchor.lead != t.Lead || r.anchor.shift != t.Shift {
		return time.Time{}, 0, false
	}
	elapsed := (r.uptime - r.anchor.uptime).Truncate(time.Microsecond)
	now, slack := r.anchor.now.Add(elapsed), Wild+elapsed/1000
	return now, slack, floor.Sub(now) <= slack
}

// reckon returns the log's time, and brings the seal's timing up to it.
func (r reading) reckon(s *Seal) time.Time {
	t, floor := &s.Timing, later(s.Time, s.Timing.Latest)
	lead := t.lead()
	now := r.store.Add(lead)
	expected, slack, measured := r.expected(*t, floor)
	switch {
	case measured && now.Sub(expected).Abs() > slack:
		if now.After(expected) && r.own.Sub(expected) > slack {
			t.Outrun = s.Size
		}
		now = expected
	case measured:
	case lead > 0 && !r.store.Before(floor): // Either the clock was put right, or the store was idle for longer than its lead.
		now = r.store
		if lead > Wild {
			t.Unmeasured = s.Size
		}
	case lead < 0 && (floor.Sub(now) > Wild || t.Disputed > 0 && r.own.Sub(r.store).Abs() <= Wild): // It was put right.
		now = r.store
	}
	if !r.store.Before(floor) && now.Sub(r.store).Abs() <= Wild || r.follow && now.Before(r.store) {
		now = r.store
	}
	// Of two clocks that are both past the log, the earlier refills less.
	if !measured && !now.After(r.store) && now.Sub(r.own) > Wild && floor.Sub(r.own) <= Wild {
		now, t.Disputed = r.own, max(s.Size, 1)
	}
	if !measured && floor.Sub(now) > Wild {
		t.Unmeasured = s.Size
	}
	now = later(now, floor)
	t.Latest, t.Lead = now, now.Sub(r.store).Microseconds()
	if t.lead().Abs() <= jitter && lead == 0 {
		t.Lead = 0
	}
	if t.lead() > Wild && t.lead()-lead > Wild {
		t.SetBack = r.store
	}
	if t.lead() >= -Wild {
		t.Disputed, t.Outrun = 0, 0
	}
	return now
}

// wall is the time that other people's clocks are taken to show: of the two here, the one that is nearer to the log's.
func (r reading) wall(now time.Time) time.Time {
	if r.own.Sub(now).Abs() < r.store.Sub(now).Abs() && r.own.Sub(r.store).Abs() > Wild {
		return r.own
	}
	return r.store
}

// warning is empty unless the log's time is far from the clock.
func (t Timing) warning() string {
	by := t.lead().Abs().Round(time.Second)
	switch {
	case t.lead() > Wild:
		return fmt.Sprintf("the log's time runs %v ahead of the store's clock, which went back; "+
			"once the clock is right, run `bridle audit clock`", by)
	case t.Disputed > 0:
		return fmt.Sprintf("the database's clock is %v ahead of a Bridle process's, and the log has not followed it; "+
			"put the wrong one right, and if this stays, run `bridle audit clock`", by)
	case t.lead() < -Wild:
		return fmt.Sprintf("the store's clock jumped %v forward, and the log has not followed it; "+
			"put the clock right or, if it is right, run `bridle audit clock`", by)
	}
	return ""
}

// ClocksApart is how far the store's clock is from this process's.
func (tx *Tx) ClocksApart() time.Duration { return tx.reading.store.Sub(tx.reading.own).Abs() }

// SetClock makes the store's clock the log's time, and returns how far that moved. It leaves a small lead to wear
// off. The write must have done nothing yet, and must next append a record with chain.CodeClockSet.
func (tx *Tx) SetClock() (moved time.Duration, _ error) {
	seal, clock := &tx.state.Seal, tx.reading.store
	moved = clock.Sub(tx.Now)
	if moved <= 0 && moved >= -Wild {
		return 0, nil
	}
	shift := seal.Timing.Shift + max(0, -moved.Microseconds())
	seal.Timing = Timing{Latest: clock, Shift: shift, Unmeasured: seal.Timing.Unmeasured}
	tx.Now, tx.Clock = clock, clock
	tx.Table.now, tx.Table.shift = clock.UnixMicro()+shift, shift
	if moved > 0 {
		return moved, nil
	}
	if seal.Doubt.Time.After(clock) {
		seal.Doubt.Time = clock
	}
	return moved, tx.Store.Redate(clock, -moved)
}
