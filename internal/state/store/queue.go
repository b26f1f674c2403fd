package store

import (
	"fmt"
	"strings"
)

// isOpen is spelled as the indexes have it.
const isOpen = "status IN ('pending', 'approved')"

// A Pile counts the unended requests of one agent for one tool that need the same people.
type Pile struct {
	Agent, Tool, Needs string
	// Open ones have time left, and Lapsed ones have run out of it.
	Open, Lapsed int
}

// Piles counts those that expire after a time, as of now. It reads one index alone.
func (tx *Tx) Piles(after, now int64) ([]Pile, error) {
	return all(tx.session, func(p *Pile) []any { return []any{&p.Agent, &p.Tool, &p.Needs, &p.Open, &p.Lapsed} },
		`SELECT agent, tool, needs, count(*) FILTER (WHERE expires > $2), count(*) FILTER (WHERE expires <= $2)
		FROM requests WHERE `+isOpen+` AND expires + 0 > $1 GROUP BY agent, tool, needs`, after, now)
}

// A QueueFilter selects unended requests. Its zero fields select all.
type QueueFilter struct {
	// They expire after After, and by Until.
	After, Until int64
	Agent, Tool  string
	// Text is a part of the request's id or call, in any case of ASCII letters.
	Text string
	// Needs and IDs list those to take, unless they are nil. NotIDs lists those to leave.
	Needs, IDs, NotIDs []string
	// Latest reverses the order.
	Latest bool
}

// A QueuedRow has the size of the request's call, which is 0 if that is gone.
type QueuedRow struct {
	RequestRow
	Bytes int
}

// Queued returns a page of requests, in the order in which they expire.
func (tx *Tx) Queued(f QueueFilter, skip, limit int) ([]QueuedRow, error) {
	var args []any
	place := func(arg any) string {
		args = append(args, arg)
		return fmt.Sprint("$", len(args))
	}
	among := func(texts []string) string {
		places := []string{"'-'"}
		for _, text := range texts {
			places = append(places, place(text))
		}
		return "(" + strings.Join(places, ", ") + ")"
	}
	query := "SELECT record, expires, id, agent, fingerprint, status, detail FROM requests WHERE " + isOpen
	query += " AND expires > " + place(f.After)
	if f.Until != 0 {
		query += " AND expires <= " + place(f.Until)
	}
	if f.Agent != "" {
		query += " AND agent = " + place(f.Agent)
	}
	if f.Tool != "" {
		query += " AND tool = " + place(f.Tool)
	}
	if f.Needs != nil {
		query += " AND needs IN " + among(f.Needs)
	}
	if f.IDs != nil {
		query += " AND id IN " + among(f.IDs)
	}
	if f.NotIDs != nil {
		query += " AND id NOT IN " + among(f.NotIDs)
	}
	if f.Text != "" {
		query += fmt.Sprintf(` AND (SELECT id || body FROM calls WHERE seq = record) %s %s ESCAPE '\'`,
			tx.dialect.likeInAnyCase(), place("%"+toLike.Replace(f.Text)+"%"))
	}
	order := "expires, record"
	if f.Latest {
		order = "expires DESC, record DESC"
	}
	// The page is found first, since PostgreSQL would otherwise measure the calls of the rows that it skips.
	return all(tx.once(), func(r *QueuedRow) []any { return append(requestColumns(&r.RequestRow), &r.Bytes) },
		fmt.Sprintf(`SELECT page.*, coalesce((SELECT octet_length(body) FROM calls WHERE seq = record), 0)
			FROM (%s ORDER BY %s LIMIT %d OFFSET %d) page ORDER BY %[2]s`, query, order, limit, skip), args...)
}

func (sqlite) likeInAnyCase() string   { return "LIKE" }
func (postgres) likeInAnyCase() string { return "ILIKE" }

// LatestSpent returns the latest request for a call that was spent, other than that of one record, or nil.
func (tx *Tx) LatestSpent(fingerprint string, besides int64) (*RequestRow, error) {
	return one(tx.session, requestColumns,
		selectRequests+"fingerprint = $1 AND record <> $2 AND status = 'spent' ORDER BY record DESC LIMIT 1", fingerprint, besides)
}

// ReleasesHolding returns the latest few records, from a seq on, that released an agent's call to a tool with a text in it.
func (tx *Tx) ReleasesHolding(agent, tool, text string, from int64) ([]int64, error) {
	return all(tx.session, seqColumn, `SELECT seq FROM records r
		WHERE seq >= $1 AND agent = $2 AND tool = $3 AND action IN ('allow', 'redact')
		AND (SELECT replace(c.body, $4, '') <> c.body FROM calls c WHERE c.seq = r.seq) ORDER BY seq DESC LIMIT 5`, from, agent, tool, text)
}
