package store

import (
	"fmt"
	"time"
)

// An Event is what is kept of a prompt or a result for people to read. The seal does not cover it, so no decision may rest on one.
type Event struct {
	// ID orders events, and Next is the seq of the first record after it.
	ID, Next, Time int64
	Agent          string
	// User and Session are keyed digests.
	User, Session []byte
	Detail        string
}

const selectEvents = "SELECT id, next_record, time, agent, user_key, session_key, detail FROM events WHERE "

func eventColumns(e *Event) []any {
	return []any{&e.ID, &e.Next, &e.Time, &e.Agent, &e.User, &e.Session, &e.Detail}
}

// AddEvent gives e an id and returns that. Ids start from the time, so that an erased event's is not given again.
// It also drops a few of the earliest events, if they are older than life.
func (tx *Tx) AddEvent(e Event, life time.Duration) (int64, error) {
	last, err := scalar[int64](tx.session, "SELECT coalesce(max(id), 0) FROM events")
	if err != nil {
		return 0, err
	}
	e.ID = max(last+1, e.Time)
	err = tx.exec("DELETE FROM events WHERE id IN (SELECT id FROM events ORDER BY id LIMIT 8) AND time <= $1", e.Time-life.Microseconds())
	if err != nil {
		return 0, err
	}
	return e.ID, tx.exec(`INSERT INTO events (id, next_record, time, agent, user_key, session_key, detail)
		VALUES ($1, $2, $3, $4, $5, $6, $7)`, e.ID, e.Next, e.Time, e.Agent, e.User, e.Session, e.Detail)
}

// Events returns up to limit with like's agent, user and session, where it has them. They are the
// earliest that came after a record or, newest first, the latest that came before it.
func (tx *Tx) Events(like Event, record int64, after bool, limit int) ([]Event, error) {
	c, order := conditions{args: []any{record}, text: "next_record <= $1"}, "next_record DESC, id DESC"
	if after {
		c.text, order = "next_record > $1", "next_record, id"
	}
	c.and(like.Agent != "", "agent = $%d", like.Agent)
	c.and(like.User != nil, "user_key = $%d", like.User)
	c.and(like.Session != nil, "session_key = $%d", like.Session)
	return all(tx.session, eventColumns, fmt.Sprintf("%s%s ORDER BY %s LIMIT %d", selectEvents, c.text, order, limit), c.args...)
}

// EventsAmong returns those of some ids that are still there.
func (tx *Tx) EventsAmong(ids []int64) ([]Event, error) {
	return all(tx.once(), eventColumns, selectEvents+"id IN "+list(ids)+" ORDER BY id")
}

// EventsPast returns the earliest limit whose ids are past one.
func (tx *Tx) EventsPast(id int64, limit int) ([]Event, error) {
	return all(tx.session, eventColumns, fmt.Sprintf("%sid > $1 ORDER BY id LIMIT %d", selectEvents, limit), id)
}

// EraseEvents deletes some. Scrub must follow the commit.
func (tx *Tx) EraseEvents(ids []int64) error {
	if len(ids) == 0 {
		return nil
	}
	tx.writes++
	return tx.script("DELETE FROM events WHERE id IN " + list(ids))
}
