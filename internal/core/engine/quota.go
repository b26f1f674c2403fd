package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
)

const (
	// quotaPeriod begins with the first thing that is stored for an agent after the last one ended.
	quotaPeriod = 24 * time.Hour
	// largeCall is the size from which a call that does not run counts against Limits.BlockedBytes.
	largeCall = 16 << 10
	// maxTabs bounds the agents that have a tab.
	maxTabs = 1000
)

// Quotas bound what each agent has the store keep. They are for the jobs of batches, which run one at a time.
type Quotas struct {
	limits intent.Limits
	tabs   map[string]*tab
}

// A tab spares most commits a write to the sealed table, by charging a busy agent a little ahead.
type tab struct{ charged, credit int64 }

// A usage is an agent's entry in the sealed table for a period.
type usage struct {
	// stored counts all bytes, and blocked those of large calls that did not run and of whatever came while it was frozen.
	stored, blocked int64
	// missed counts those that have told sessions of refused results, and budgets of tokens, past the quota.
	missed int64
	// level is what the log last said of it.
	level level
}

type level byte

const (
	within level = iota
	// omitting agents have had a call recorded without its body.
	omitting
	refusing
)

// An Account is an agent's usage during one job.
type Account struct {
	quotas *Quotas
	batch  *access.Batch
	agent  string
	key    ledger.Key
	ends   time.Time
	usage
	// saved is the usage as the table has it, and start what the batch had written when the job began.
	saved usage
	start int64
	// frozen and futile each have the job count as blocked.
	frozen, futile bool
	// omitted says that the job left out a body, and missing that it uses the room beyond the quota.
	omitted, missing bool
}

// Quotas returns the engine's own.
func (e Engine) Quotas() *Quotas { return &e.quotas }

func bytesOf(b *access.Batch) int64 { return b.Store.Bytes() + b.Table.Growth() }

func (q *Quotas) open(b *access.Batch, agent string) *Account {
	a := &Account{quotas: q, batch: b, agent: agent, key: b.Table.Key("usage", agent), start: bytesOf(b), frozen: Frozen(b.Control(), agent)}
	text, ends := b.Table.Get(a.key)
	if text == nil || ends.Sub(b.Now) > quotaPeriod { // The latter began under a clock that was ahead.
		delete(q.tabs, agent)
		ends = b.Now.Add(quotaPeriod)
	} else {
		word := func(n int) int64 { return int64(binary.BigEndian.Uint64(text[8*n:])) }
		a.usage = usage{word(0), word(1), word(2), level(word(3))}
	}
	a.ends, a.saved = ends, a.usage
	return a
}

// WithinQuota is access.Submit for an agent's job, which is refused if the agent is past its quota or the disk is full.
func WithinQuota[T any](
	ctx context.Context, log access.Log, q *Quotas, agent string, fn func(*access.Batch, *Account) (T, error),
) promise.Of[T] {
	return withAccount(ctx, log, q, agent, func(b *access.Batch, a *Account) (none T, _ error) {
		if a.over() {
			return none, errOver
		}
		return fn(b, a)
	})
}

// errOver is how a job refuses an agent that is past its quota. Unlike any other refusal, it may come after a write.
var errOver = refusal.New(intent.CodeOverQuota, "over quota")

// withAccount charges the agent for what fn writes.
func withAccount[T any](
	ctx context.Context, log access.Log, q *Quotas, agent string, fn func(*access.Batch, *Account) (T, error),
) promise.Of[T] {
	var over error
	done := access.Submit(ctx, log, identity.Act, func(b *access.Batch) (result T, err error) {
		if b.Store.Full() {
			return result, refusal.New(intent.CodeUnavailable, "%v", store.ErrFull)
		}
		a := q.open(b, agent)
		if err := b.Table.Damage(); err != nil {
			return result, err
		}
		result, err = fn(b, a)
		if err == errOver { //nolint:errorlint // It is never wrapped.
			over, err = refusal.New(intent.CodeOverQuota, "agent %s %s", agent, a.describe(refusing)), nil
		}
		if err != nil {
			return result, err
		}
		return result, a.settle()
	})
	return promise.Then(done, func(result T, err error) (T, error) {
		if err == nil && over != nil {
			return *new(T), over
		}
		return result, err
	})
}

// over reports whether the agent has used its quota. A frozen one has a far smaller quota.
func (a *Account) over() bool {
	return a.stored >= a.quotas.limits.StoredBytes || a.frozen && a.blocked/2 >= a.quotas.limits.BlockedBytes
}

// notesMiss reports whether there is room, beyond the quota, for what has happened and would tighten later decisions.
func (a *Account) notesMiss() bool {
	a.missing = a.missed <= min(a.quotas.limits.StoredBytes/8, a.quotas.limits.BlockedBytes)
	return a.missing
}

// keeps reports whether there is room for a call that does not run and that nobody has to read.
func (a *Account) keeps(size int) bool {
	if size < largeCall && !a.frozen {
		return true
	}
	a.futile = true
	a.omitted = a.blocked+int64(size) > a.quotas.limits.BlockedBytes
	return !a.omitted
}

// expectBalance counts a charge to a budget, which is written after the job.
func (a *Account) expectBalance() { a.start -= 128 }

// count adds what the job has written.
func (a *Account) count() {
	size := bytesOf(a.batch) - a.start
	a.stored += a.quotas.charge(a.agent, size)
	if a.frozen || a.futile {
		a.blocked += size
	}
	if a.missing {
		a.missed += size
	}
}

func (a *Account) save() {
	if a.usage != a.saved {
		text, _ := binary.Append(nil, binary.BigEndian, []int64{a.stored, a.blocked, a.missed, int64(a.level)}) // They have a fixed size.
		a.batch.Table.Put(a.key, text, a.ends, nil)
	}
}

// settle counts and saves, and records that the agent has passed a limit or is within it again.
func (a *Account) settle() error {
	a.count()
	switch {
	case a.over():
		a.level = refusing
	case a.omitted:
		a.level = omitting
	case a.level == refusing:
		a.level = within
	}
	a.save()
	if a.level == a.saved.level {
		return nil
	}
	r := audit.Record{Type: audit.Quota, Agent: a.agent, Reasons: []string{a.describe(a.level)}}
	if a.level != within {
		r.Until = a.ends.UTC()
	}
	if a.level == refusing {
		r.Code = intent.CodeOverQuota
	}
	_, err := a.batch.Append(r, nil)
	return err
}

// charge returns what to add to an agent's usage for some bytes. What is paid ahead, and lost if the process
// ends, is at most an eighth of what the process has charged, and a 4,096th of the quota.
func (q *Quotas) charge(agent string, size int64) int64 {
	if q.tabs == nil || len(q.tabs) > maxTabs {
		q.tabs = map[string]*tab{}
	}
	t := q.tabs[agent]
	if t == nil {
		t = new(tab)
		q.tabs[agent] = t
	}
	if size <= t.credit {
		t.credit -= size
		return 0
	}
	ahead := min(t.charged/8, q.limits.StoredBytes/4096)
	due := size - t.credit + ahead
	t.charged, t.credit = t.charged+due, ahead
	return due
}

// describe follows the agent's name. A model may read it, so it names no flag.
func (a *Account) describe(l level) string {
	limits, until := &a.quotas.limits, a.ends.UTC().Format(time.RFC3339)
	switch {
	case l == within:
		return "is within its quota again"
	case l == omitting:
		return fmt.Sprintf("has reached its quota of %d bytes of blocked calls in a day, so until %s they may be recorded without their bodies",
			limits.BlockedBytes, until)
	case a.stored < limits.StoredBytes:
		return fmt.Sprintf("is frozen, and has reached a frozen agent's quota of %d bytes in a day, so until %s it is refused with no record",
			2*limits.BlockedBytes, until)
	}
	return fmt.Sprintf("has reached its quota of %d stored bytes in a day, so it is refused until %s, unless an operator raises that",
		limits.StoredBytes, until)
}

// Overruns lists the agents that are past a quota, as the log last told of each, the latest first.
func Overruns(v access.View) (all []intent.Overrun, _ error) {
	rows, err := v.Store.Records(store.Filter{Type: string(audit.Quota), Since: v.Now.Add(-quotaPeriod), Newest: true}, 1000)
	told := map[string]bool{}
	for _, row := range rows {
		if r, _ := audit.Parse(row.Body); !told[r.Agent] && v.Now.Before(r.Until) && len(r.Reasons) > 0 {
			all = append(all, intent.Overrun{Agent: r.Agent, Refused: r.Code != "", Until: r.Until, Reason: r.Reasons[0]})
		}
		told[row.Agent] = true
	}
	return all, err
}
