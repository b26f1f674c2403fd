// Package access is the one way to the store. It authorizes each read and write against the
// control state that the operation itself sees, and commits many writes to one sync.
package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/logkey"
	"github.com/bridle/bridle/internal/state/store"
)

var errReadOnly = errors.New("the store is open for reading alone")

// A Log is a store as one principal may use it. It is safe for concurrent use.
type Log struct {
	*opened
	// who is a pointer, since a server copies a Log several times for each request. It is never changed.
	who *identity.Principal
}

type opened struct {
	db     *store.DB
	writer *ledger.Writer // nil, like queue, if the store is open for reading alone
	queue  *queue
	config ledger.Config
	// noted has the time at which this process last noted each key's use, by the key's id.
	noted sync.Map
}

// Open takes over db, and checks it against its key if it is to be written. The Log acts for nobody until As.
func Open(ctx context.Context, db *store.DB, c ledger.Config, writable bool) (Log, error) {
	l := Log{&opened{db: db, config: c}, new(identity.Principal)}
	if !writable {
		return l, nil
	}
	var err error
	if l.writer, err = ledger.Open(ctx, db, c); err != nil {
		return Log{}, errors.Join(err, db.Close())
	}
	l.queue = startQueue(l.writer)
	return l, nil
}

// Close finishes what has been submitted, and refuses whatever comes later.
func (l Log) Close() error {
	if l.queue != nil {
		l.queue.close()
	}
	return l.db.Close()
}

// As returns the same store for another principal.
func (l Log) As(who identity.Principal) Log { return Log{l.opened, &who} }

// Who is the principal, as they were when As was called.
func (l Log) Who() identity.Principal { return *l.who }

// Name says where the store is, for people.
func (l Log) Name() string { return l.db.Name }

// TrustedKey is as in package ledger.
func (l Log) TrustedKey(ctx context.Context, db *store.DB) (string, error) {
	return ledger.TrustedKey(ctx, db, l.config)
}

// Known returns the latest state that this process has checked, or nil if the store is open for reading alone.
func (l Log) Known() *ledger.State {
	if l.writer == nil {
		return nil
	}
	return l.writer.Known()
}

// Keys returns the log's keys. The store must be open for writing.
func (l Log) Keys() *logkey.Keys { return l.writer.Known().Keys() }

// Now is this process's clock.
func (l Log) Now() time.Time {
	if l.config.Now != nil {
		return l.config.Now()
	}
	return time.Now()
}

// A View is the store at one moment, checked against its seal.
type View struct {
	*ledger.State
	Store *store.Tx
	Table *ledger.Table
	// Now and Clock are as in ledger.Present.
	Now, Clock time.Time
	Who        identity.Principal
	news       bool
}

// Read returns what fn makes of the store as it is now, if the principal has a permission there.
func Read[T any](ctx context.Context, l Log, need identity.Permission, fn func(View) (T, error)) (T, error) {
	var result T
	var refused error
	look := func(tx *store.Tx, state *ledger.State) error {
		p, err := l.present(tx, state)
		if err != nil {
			return err
		}
		v := View{State: p.State, Store: tx, Table: p.Table(tx, p.Now), Now: p.Now, Clock: p.Clock, news: p.News}
		v.Who, err = l.who.Authorize(state, p.Now, need)
		if err == nil {
			result, err = fn(v)
			err = cmp.Or(v.Table.Err(), err)
		}
		if refusal.Is(err) {
			refused, err = err, nil // It is not the store's failure, so it does not get its name.
		}
		return err
	}
	var err error
	if l.writer == nil {
		err = ledger.View(ctx, l.db, look)
	} else {
		err = l.writer.View(ctx, look)
	}
	if err := cmp.Or(err, refused); err != nil {
		return *new(T), err
	}
	return result, nil
}

func (l Log) present(tx *store.Tx, state *ledger.State) (ledger.Present, error) {
	if l.writer == nil {
		return l.config.Present(tx, state)
	}
	return l.writer.Present(tx, state)
}

// Warnings says what an operator has to see to.
func (v View) Warnings() ([]string, error) {
	fault, err := ledger.KeptFault(v.Store)
	if fault == nil {
		return v.State.Warnings(), err
	}
	return append(v.State.Warnings(), fault.Warning()), nil
}

// Warnings is as for a View. What is new in that is sealed, so a server's probes keep it up to date while it is idle.
func (l Log) Warnings(ctx context.Context, need identity.Permission) ([]string, error) {
	var news bool
	warnings, err := Read(ctx, l, need, func(v View) ([]string, error) {
		news = v.news
		return v.Warnings()
	})
	if news && l.writer != nil {
		l.writer.Notice(context.WithoutCancel(ctx))
	}
	return warnings, err
}

// CheckPart is as for a ledger.Writer, and is the Operator's.
func (l Log) CheckPart(ctx context.Context, from int64) (ledger.Part, error) {
	if _, err := l.Rows(ctx, identity.Operate); err != nil {
		return ledger.Part{}, err
	} else if l.writer == nil {
		return ledger.Part{}, errReadOnly
	}
	return l.writer.CheckPart(ctx, from)
}

// State is Read for the state alone.
func (l Log) State(ctx context.Context, need identity.Permission) (*ledger.State, error) {
	return Read(ctx, l, need, func(v View) (*ledger.State, error) { return v.State, nil })
}

// Rows returns the database itself, for work that is too long for one View. The Operator gets it
// even if it does not match its seal, so that a damaged store can be examined.
func (l Log) Rows(ctx context.Context, need identity.Permission) (*store.DB, error) {
	if !l.who.IsOperator() || !l.who.May(need) {
		if _, err := l.State(ctx, need); err != nil {
			return nil, err
		}
	}
	return l.db, nil
}

// Write returns what fn returns, once all that it wrote is durable. See Submit.
func Write[T any](ctx context.Context, l Log, need identity.Permission, fn func(*Batch) (T, error)) (T, error) {
	return Submit(ctx, l, need, fn).Wait()
}

// Write is the package's Write for a function with no result.
func (l Log) Write(ctx context.Context, need identity.Permission, fn func(*Batch) error) error {
	_, err := Write(ctx, l, need, func(b *Batch) (struct{}, error) { return struct{}{}, fn(b) })
	return err
}

// Submit queues fn, to run under the store's lock if the principal then has a permission. What one
// goroutine submits runs in that order. A refusal from fn is its own answer. Any other error, or
// a refusal that comes after fn has written, fails the whole batch.
func Submit[T any](ctx context.Context, l Log, need identity.Permission, fn func(*Batch) (T, error)) promise.Of[T] {
	if l.queue == nil {
		return promise.Kept(*new(T), errReadOnly)
	}
	var result T
	j := l.queue.submit(ctx, l.who.Name, func(b *Batch) (err error) {
		b.Who, err = l.who.Authorize(b.State(), b.Now, need)
		if err != nil {
			return err
		}
		writes := b.Writes()
		result, err = fn(b)
		err = cmp.Or(b.Table.Err(), err)
		if refusal.Is(err) && b.Writes() != writes {
			return fmt.Errorf("an operation wrote before it refused, which is a fault in Bridle: %s", err.Error())
		}
		return err
	})
	return promise.Of[T]{Done: j.done, Wait: func() (T, error) {
		if err := j.wait(); err != nil {
			return *new(T), err
		}
		return result, nil
	}}
}

// WriteAlone is Write in a transaction that nothing else shares.
func (l Log) WriteAlone(ctx context.Context, need identity.Permission, fn func(*Batch) error) error {
	if l.writer == nil {
		return errReadOnly
	}
	return l.writer.Write(ctx, func(tx *ledger.Tx) error {
		who, err := l.who.Authorize(tx.State(), tx.Now, need)
		if err != nil {
			return err
		}
		return fn(&Batch{Tx: tx, Who: who})
	})
}

// Rotate has the log signed by a new key from now on, and returns the public one.
func (l Log) Rotate(ctx context.Context) (string, error) {
	if _, err := l.State(ctx, identity.Operate); err != nil {
		return "", err
	}
	return l.writer.Rotate(ctx)
}
