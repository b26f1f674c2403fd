// Package store is the SQL under the log: rows in and out, and no judgement of them.
// Whether a row can be trusted is the ledger's business.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"time"
)

// ErrNoStore reports that there is no store where one was expected.
var ErrNoStore = errors.New("no store")

// A DB is an open store, safe for concurrent use.
type DB struct {
	// Name says where it is, for people. It holds no password.
	Name    string
	pool    *sql.DB
	dialect dialect
	// timeout bounds a write or a short read, where the database is across a network.
	timeout time.Duration
	// readOnly, if not nil, is the answer to every write. Such a store may have an earlier format.
	readOnly error
	// unchanged, if not nil, says whether what has been read can be believed.
	unchanged func() error

	// readers is set where connections are scarce. It has a slot for each but one, which is left for writing.
	readers chan struct{}

	mu     sync.Mutex
	writer *session // kept between writes for its prepared statements, unless connections are scarce
}

// A dialect is what differs between databases.
type dialect interface {
	// beginWrite starts a transaction that excludes every other writer, and reads the clock.
	beginWrite(*session) (time.Time, error)
	beginRead(*session) error
	insertRecords(*session, []Record) error
	setNodes(*session, []Node) error
	// wipe comes before erased, for work that takes transactions of its own.
	wipe(context.Context, *DB) error
	// erased makes deleted rows unrecoverable, as far as the database allows.
	erased(*session) error
	version(*session) (int, error)
	setVersion(*session, int) error
	// translate fits the types in a migration to the database.
	translate(ddl string) string
	likeInAnyCase() string
}

// A Tx is a transaction.
type Tx struct {
	*session
	// Now is the store's clock when a write took its lock.
	Now     time.Time
	dialect dialect
	pending []Record
	// format1 says that the store could not be migrated.
	format1 bool
}

// Writes is a count that goes up whenever the transaction writes.
func (tx *Tx) Writes() int { return tx.writes }

// Bytes is about how much the transaction has added to the store.
func (tx *Tx) Bytes() int64 { return tx.bytes }

// Write runs fn with every other writer, in any process, locked out. It returns nil only
// if all that fn wrote is durable; after an error, all or none of it may be.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	if db.readOnly != nil {
		return db.wrap(db.readOnly)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	ctx, cancel := db.bound(ctx)
	defer cancel()
	kept := db.readers != nil && db.pool.Stats().Idle > 0
	tx, err := db.begin(ctx)
	if err != nil && kept { // The connection may have been lost while idle.
		tx, err = db.begin(ctx)
	}
	if err != nil {
		return db.wrap(err)
	}
	err = fn(tx)
	if err == nil {
		err = tx.flush()
	}
	if err == nil {
		err = tx.exec("COMMIT")
	}
	if err != nil {
		db.writer.abandon()
		db.writer = nil
	} else if db.readers != nil {
		db.writer.release()
		db.writer = nil
	}
	return db.wrap(err)
}

func (db *DB) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if db.timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, db.timeout)
}

func (db *DB) begin(ctx context.Context) (_ *Tx, err error) {
	if db.writer == nil {
		s, err := db.connect(ctx)
		if err != nil {
			return nil, err
		}
		db.writer = s
		if db.readers == nil {
			s.prepared = map[string]*sql.Stmt{}
		}
	}
	db.writer.ctx, db.writer.bytes, db.writer.space = ctx, 0, unbounded
	tx := &Tx{session: db.writer, dialect: db.dialect}
	if tx.Now, err = db.dialect.beginWrite(tx.session); err != nil {
		db.writer.abandon()
		db.writer = nil
	}
	return tx, err
}

// Read runs fn on a snapshot, without holding up writers.
func (db *DB) Read(ctx context.Context, fn func(*Tx) error) error {
	ctx, cancel := db.bound(ctx)
	defer cancel()
	return db.ReadLong(ctx, fn)
}

// ReadLong is Read with no time limit of its own.
func (db *DB) ReadLong(ctx context.Context, fn func(*Tx) error) error {
	if db.readers != nil {
		select {
		case db.readers <- struct{}{}:
			defer func() { <-db.readers }()
		case <-ctx.Done():
			return db.wrap(ctx.Err())
		}
	}
	s, err := db.connect(ctx)
	if err != nil {
		return db.wrap(err)
	}
	defer s.abandon()
	if err := db.dialect.beginRead(s); err != nil {
		return db.wrap(err)
	}
	tx := &Tx{session: s, dialect: db.dialect}
	if db.readOnly != nil { // Another process may migrate it at any time.
		version, err := db.dialect.version(s)
		if err != nil {
			return db.wrap(err)
		}
		tx.format1 = version == 1
	}
	err = fn(tx)
	if db.unchanged != nil {
		err = cmp.Or(db.unchanged(), err)
	}
	return db.wrap(err)
}

// Close waits for a write in progress.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.writer != nil {
		db.writer.release()
		db.writer = nil
	}
	return db.pool.Close()
}

func (db *DB) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("store %s: %w", db.Name, err)
}

func (db *DB) connect(ctx context.Context) (*session, error) {
	conn, err := db.pool.Conn(ctx)
	return &session{ctx: ctx, conn: conn}, err
}

// A session is one connection, with the context of the transaction that is using it.
type session struct {
	ctx      context.Context
	conn     *sql.Conn
	prepared map[string]*sql.Stmt // nil if statements are not kept
	space    space
	written
}

// written counts statements that write, and about how many bytes they have added.
type written struct {
	writes int
	bytes  int64
}

// rowBytes is about what a row takes besides its text, with its entries in indexes.
const rowBytes = 96

func (s *session) release() {
	for _, stmt := range s.prepared {
		stmt.Close()
	}
	_ = s.conn.Close()
}

// abandon ends any transaction. A connection that may still be in one is not reused.
func (s *session) abandon() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), time.Second)
	defer cancel()
	if _, err := s.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
	}
	s.release()
}

func (s *session) statement(query string) (*sql.Stmt, error) {
	if stmt, ok := s.prepared[query]; ok {
		return stmt, nil
	}
	stmt, err := s.conn.PrepareContext(s.ctx, query)
	if err == nil {
		s.prepared[query] = stmt
	}
	return stmt, err
}

// exec runs a statement of the writer's.
func (s *session) exec(query string, args ...any) error {
	s.writes++
	s.bytes += bytesIn(args)
	if s.prepared == nil {
		_, err := s.conn.ExecContext(s.ctx, query, args...)
		return err
	}
	stmt, err := s.statement(query)
	if err == nil {
		_, err = stmt.ExecContext(s.ctx, args...)
	}
	return err
}

// bytesIn weighs a statement's arguments. Those with no text, such as a deletion's, add nothing.
func bytesIn(args []any) (n int64) {
	for _, arg := range args {
		switch arg := arg.(type) {
		case string:
			n += int64(len(arg))
		case []byte:
			n += int64(len(arg))
		}
	}
	if n == 0 {
		return 0
	}
	return n + rowBytes
}

// script runs statements that are not worth preparing.
func (s *session) script(text string) error {
	_, err := s.conn.ExecContext(s.ctx, text)
	return err
}

func (s *session) query(query string, args ...any) (*sql.Rows, error) {
	if s.prepared == nil {
		return s.conn.QueryContext(s.ctx, query, args...)
	}
	stmt, err := s.statement(query)
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(s.ctx, args...)
}

// all returns the rows of a query. columns says where in a row each column goes.
func all[Row any](s *session, columns func(*Row) []any, query string, args ...any) ([]Row, error) {
	rows, err := s.query(query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var out []Row
	for rows.Next() {
		var row Row
		if err := rows.Scan(columns(&row)...); err != nil {
			return nil, err
		}
		out = append(out, row)
	}
	return out, rows.Err()
}

// one is all for a query of at most one row, and returns nil if there is none.
func one[Row any](s *session, columns func(*Row) []any, query string, args ...any) (*Row, error) {
	rows, err := all(s, columns, query, args...)
	if len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}

// scalar returns the one column of the first row, or the zero value if there is none.
func scalar[T any](s *session, query string, args ...any) (value T, err error) {
	row, err := one(s, func(v *T) []any { return []any{v} }, query, args...)
	if row != nil {
		value = *row
	}
	return value, err
}
