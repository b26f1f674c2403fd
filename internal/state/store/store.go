// Package store is the SQL under the log: rows in and out, and no judgement of them.
// Whether a row can be trusted is the ledger's business.
package store

import (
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

	mu     sync.Mutex
	writer *session // kept between writes for its prepared statements
}

// A dialect is what differs between databases.
type dialect interface {
	// beginWrite starts a transaction that excludes every other writer, and reads the clock.
	beginWrite(*session) (time.Time, error)
	beginRead(*session) error
	insertRecords(*session, []Record) error
	setNodes(*session, []Node) error
	// erased makes deleted rows unrecoverable, as far as the database allows.
	erased(*session) error
	version(*session) (int, error)
	setVersion(*session, int) error
	// translate fits the types in a migration to the database.
	translate(ddl string) string
}

// A Tx is a transaction.
type Tx struct {
	*session
	// Now is the store's clock when a write took its lock.
	Now     time.Time
	dialect dialect
	pending []Record
}

// Writes is a count that goes up whenever the transaction writes.
func (tx *Tx) Writes() int { return tx.writes }

// Write runs fn with every other writer, in any process, locked out. It returns nil only
// if all that fn wrote is durable; after an error, all or none of it may be.
func (db *DB) Write(ctx context.Context, fn func(*Tx) error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	ctx, cancel := db.bound(ctx)
	defer cancel()
	kept := db.writer != nil
	tx, err := db.begin(ctx)
	if err != nil && kept && db.timeout > 0 { // The connection may have been lost while idle.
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
		s.prepared, db.writer = map[string]*sql.Stmt{}, s
	}
	db.writer.ctx = ctx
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
	s, err := db.connect(ctx)
	if err != nil {
		return db.wrap(err)
	}
	defer s.abandon()
	if err := db.dialect.beginRead(s); err != nil {
		return db.wrap(err)
	}
	return db.wrap(fn(&Tx{session: s, dialect: db.dialect}))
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
	writes   int
}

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
	stmt, err := s.statement(query)
	if err == nil {
		_, err = stmt.ExecContext(s.ctx, args...)
	}
	return err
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
