package store

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// A Filter selects records. Its zero fields select all.
type Filter struct {
	// From is the least seq, and To is past the greatest.
	From, To int64
	// Since is the earliest time, and Until is past the latest.
	Since, Until time.Time
	Type, Action string
	// Agent and Tool are globs that ignore case.
	Agent, Tool string
	About       int64
	// Labels select by an index, and select no record whose call is gone. With ExactLabels, one that is null must be so.
	Labels
	ExactLabels bool

	// Among, if not nil, lists the seqs. Following lists records, and selects their answers and outcomes.
	Among, Following []int64
	// Request is an approvalId, and Rule one of the rules.
	Request, Rule string
	// Answers selects people's verdicts, Released the calls that were let run, and WouldStop those that just observe mode let run.
	Answers, Released, WouldStop bool
	// Text is anywhere in the JSON of the record or of its call, in any case.
	Text string

	// Newest reverses the order.
	Newest    bool
	WithCalls bool
	// MaxCall, if not 0, leaves out a call of more bytes. Its Salt still comes.
	MaxCall int
}

// Indexed reports whether an index serves the filter.
func (f Filter) Indexed() bool {
	holds := f.Action == "hold" && f.Agent+f.Tool+f.Rule+f.Text == ""
	return f.rare() || f.Labels != Labels{} || f.Among != nil || f.Request != "" || holds
}

func (f Filter) rare() bool {
	return f.Answers || f.Type != "" && f.Type != "decision" && f.Type != "outcome" && f.Type != "run"
}

// These are spelled out in a query so that it can use the indexes of their names.
const (
	rare  = "type <> 'decision' AND type <> 'outcome' AND type <> 'run'"
	asked = `(action = 'hold' OR r.body LIKE '%"approvalId":%')`
)

// wouldStop rests on wouldHave being the last key of a record.
const wouldStop = `(r.body LIKE '%"wouldHave":"hold"}' OR r.body LIKE '%"wouldHave":"block"}')`

var (
	literally = strings.NewReplacer("%", `\%`, "_", `\_`, `\`, `\\`)
	toLike    = strings.NewReplacer("*", "%", "%", `\%`, "_", `\_`, `\`, `\\`)
)

// conditions are a WHERE clause with its arguments.
type conditions struct {
	text string
	args []any
}

// and adds a test, in which %d is the number of its argument.
func (c *conditions) and(wanted bool, test string, arg any) {
	if wanted {
		c.args = append(c.args, arg)
		c.text += " AND " + fmt.Sprintf(test, len(c.args))
	}
}

func (c *conditions) also(wanted bool, test string) {
	if wanted {
		c.text += " AND " + test
	}
}

// tables returns what to select from, and the column to order by.
func (f Filter) tables() (from, seq string) {
	switch {
	case f.Labels != Labels{} || f.ExactLabels:
		return "calls c JOIN records r ON r.seq = c.seq", "c.seq"
	case !f.WithCalls && f.Text == "":
		return "records r", "r.seq"
	case f.To > 0:
		// PostgreSQL carries no bound across a join, so without its own it reads calls from one end for each page.
		return "records r LEFT JOIN calls c ON c.seq = r.seq AND c.seq >= $1 AND c.seq < $2", "r.seq"
	}
	return "records r LEFT JOIN calls c ON c.seq = r.seq AND c.seq >= $1", "r.seq"
}

func (f Filter) conditions(seq string) conditions {
	c := conditions{seq + " >= $1", []any{f.From}}
	c.and(f.To > 0, seq+" < $%d", f.To)
	c.and(f.User.Valid, "user_digest = $%d", f.User)
	c.and(f.Session.Valid, "session_digest = $%d", f.Session)
	c.also(f.ExactLabels && !f.User.Valid, "user_digest IS NULL")
	c.also(f.ExactLabels && !f.Session.Valid, "session_digest IS NULL")
	c.and(!f.Since.IsZero(), "time >= $%d", f.Since.UnixMicro())
	c.and(!f.Until.IsZero(), "time < $%d", f.Until.UnixMicro())
	c.and(f.Type != "", "type = $%d", f.Type)
	c.also(f.Answers, "type IN ('approval', 'change_answer')")
	c.also(f.rare(), rare)
	c.and(f.Action != "", "action = $%d", f.Action)
	c.also(f.Released, "action IN ('allow', 'redact')")
	c.also(f.Action == "hold" || f.Request != "", asked)
	c.and(f.About > 0, "about > 0 AND about = $%d", f.About)
	c.and(f.Agent != "", `lower(agent) LIKE lower($%d) ESCAPE '\'`, toLike.Replace(f.Agent))
	c.and(f.Tool != "", `lower(tool) LIKE lower($%d) ESCAPE '\'`, toLike.Replace(f.Tool))
	c.also(f.WouldStop, wouldStop)
	if f.Among != nil {
		c.also(true, seq+" IN "+list(f.Among))
	}
	if f.Following != nil {
		c.also(true, "about > 0 AND type <> 'decision' AND about IN "+list(f.Following))
	}
	if f.Request+f.Rule+f.Text != "" {
		c.and(f.Request != "", `r.body LIKE $%d ESCAPE '\'`, `%"approvalId":"`+inJSON(f.Request)+`"%`)
		c.and(f.Rule != "", `r.body LIKE $%d ESCAPE '\'`, `%"rules":[%"`+inJSON(f.Rule)+`"%]%`)
		c.and(f.Text != "", `(lower(r.body) LIKE lower($%d) ESCAPE '\' OR lower(c.body) LIKE lower($%[1]d) ESCAPE '\')`, "%"+inJSON(f.Text)+"%")
	}
	return c
}

// inJSON returns a pattern for visible text as it stands within a JSON string.
func inJSON(text string) string {
	return literally.Replace(strings.ReplaceAll(strings.ReplaceAll(text, `\`, `\\`), `"`, `\"`))
}

// Records returns up to limit records, in order of seq.
func (tx *Tx) Records(f Filter, limit int) ([]Record, error) {
	if err := tx.flush(); err != nil {
		return nil, err
	}
	if f.Labels != (Labels{}) && tx.format1 {
		return nil, errors.New("it has format 1 and cannot be upgraded here, so it has no index of users and sessions; search a copy")
	}
	call := "c.salt, c.body, user_digest, session_digest"
	switch {
	case !f.WithCalls:
		call = "NULL, NULL, NULL, NULL"
	case tx.format1:
		call = "c.salt, c.body, NULL, NULL"
	case f.MaxCall > 0:
		call = fmt.Sprintf("c.salt, CASE WHEN octet_length(c.body) <= %d THEN c.body END, user_digest, session_digest", f.MaxCall)
	}
	from, seq := f.tables()
	c := f.conditions(seq)
	if f.Newest {
		seq += " DESC"
	}
	return all(tx.session, func(r *Record) []any {
		return []any{&r.Seq, &r.Time, &r.About, &r.Type, &r.Action, &r.Agent, &r.Tool, &r.Body, &r.Hashes, &r.Salt, &r.Call, &r.User, &r.Session}
	}, fmt.Sprintf("SELECT r.seq, time, about, type, action, agent, tool, r.body, hashes, %s FROM %s WHERE %s ORDER BY %s LIMIT %d",
		call, from, c.text, seq, limit), c.args...)
}

// A Count is that of the records in one span of time that have the same action.
type Count struct {
	Span, Records int64
	Action        string
	WouldStop     bool
	// First is the least of their seqs.
	First int64
}

// Counts sorts the latest limit records that f selects into spans of time, which are numbered from f.Since.
func (tx *Tx) Counts(f Filter, span time.Duration, limit int) ([]Count, error) {
	from, seq := f.tables()
	c := f.conditions(seq)
	return all(tx.once(), func(c *Count) []any { return []any{&c.Span, &c.Action, &c.WouldStop, &c.Records, &c.First} },
		fmt.Sprintf(`SELECT span, action, stops, count(*), min(seq) FROM (
			SELECT (time - (%d)) / %d AS span, action, %s AS stops, r.seq FROM %s WHERE %s ORDER BY %s DESC LIMIT %d
		) AS latest GROUP BY span, action, stops`, f.Since.UnixMicro(), span.Microseconds(), wouldStop, from, c.text, seq, limit), c.args...)
}

// LatestOfAgents returns the seq of each agent's latest decision or run, among the records from a seq on.
func (tx *Tx) LatestOfAgents(from int64) ([]int64, error) {
	return all(tx.session, seqColumn,
		"SELECT max(seq) FROM records WHERE seq >= $1 AND agent <> '' AND (type = 'decision' OR type = 'run') GROUP BY agent", from)
}
