package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	_ "modernc.org/sqlite" // The driver.
)

// lockWait is how long a write waits for the turnstile, and then for the lock, before it refuses.
const lockWait = 10 * time.Second

var busyTimeout = fmt.Sprintf("busy_timeout(%d)", lockWait.Milliseconds())

type sqlite struct {
	// turnstile is held while waiting for SQLite's write lock. SQLite's waiters poll, so a
	// busy process could otherwise retake the lock for ever and starve, say, a freeze.
	turnstile *flock.Flock
	// These are nil, like turnstile, for a store in memory.
	files *sameFiles
	disk  *disk
}

// sameFiles notices that the database was deleted or replaced. SQLite would go on writing
// to the old file, where no freeze arrives and no record lasts.
type sameFiles struct {
	path    string
	db, wal os.FileInfo
	gone    bool
}

// check is called with the write lock held. A new connection may have a new write-ahead log.
func (f *sameFiles) check(newConnection bool) error {
	db, dbErr := os.Stat(f.path)
	wal, walErr := os.Stat(f.path + "-wal")
	if f.db == nil {
		f.db = db
	}
	if newConnection {
		f.wal = wal
	}
	f.gone = f.gone || dbErr != nil || walErr != nil || !os.SameFile(f.db, db) || !os.SameFile(f.wal, wal)
	if f.gone {
		return errors.New("its files were deleted or replaced while this process had them open; restart it")
	}
	return nil
}

// OpenSQLite opens the store in dir. If there is none it creates one, or else, if create
// is false, touches nothing and returns ErrNoStore.
func OpenSQLite(ctx context.Context, dir string, create bool) (*DB, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, "bridle.db")
	d := sqlite{flock.New(filepath.Join(dir, "bridle.lock")), &sameFiles{path: path}, &disk{path: path}}
	if _, err = os.Stat(path); errors.Is(err, os.ErrNotExist) {
		if !create {
			return nil, fmt.Errorf("%w in %s", ErrNoStore, dir)
		}
		err = d.createFile(ctx, path)
	}
	if err != nil {
		return nil, fmt.Errorf("store %s: %w", dir, err)
	}
	db := &DB{Name: dir, dialect: d, readOnly: d.disk.unwritable()}
	// fullfsync makes FULL true on macOS. secure_delete lets pruning erase.
	settings := url.Values{"mode": {"rw"}, "_pragma": {busyTimeout, "synchronous(FULL)", "fullfsync(1)", "secure_delete(1)"}}
	if db.readOnly != nil {
		settings, db.unchanged = readOnly(path)
	}
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: settings.Encode()}
	if db.pool, err = sql.Open("sqlite", name.String()); err != nil {
		return nil, err
	}
	return open(ctx, db, create)
}

// createFile makes the database private before SQLite sees it; its other files follow suit.
// It holds the turnstile since closing a file drops the process's SQLite locks on it.
func (d sqlite) createFile(ctx context.Context, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return d.inTurn(ctx, func() error {
		f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
		if errors.Is(err, os.ErrExist) {
			return nil
		} else if err != nil {
			return err
		}
		return f.Close()
	})
}

// OpenMemory returns an empty store that lasts until it is closed. It has one
// connection, so once it has been written it can be read only within a Write.
func OpenMemory(ctx context.Context) (*DB, error) {
	pool, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(1)
	return open(ctx, &DB{Name: "in memory", pool: pool, dialect: sqlite{}}, true)
}

func (d sqlite) inTurn(ctx context.Context, fn func() error) error {
	if d.turnstile == nil {
		return fn()
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	if _, err := d.turnstile.TryLockContext(ctx, time.Millisecond); err != nil {
		return fmt.Errorf("waiting for the write lock: %w", err)
	}
	return errors.Join(fn(), d.turnstile.Unlock())
}

func (d sqlite) beginWrite(s *session) (time.Time, error) {
	fresh := len(s.prepared) == 0
	err := d.inTurn(s.ctx, func() error {
		// The mode is kept in the file. Changing it does not wait its turn, so it is set here.
		if fresh {
			if err := s.script("PRAGMA journal_mode = WAL"); err != nil {
				return err
			}
		}
		if d.disk != nil {
			d.disk.makeRoom(s)
		}
		return s.exec("BEGIN IMMEDIATE")
	})
	if err == nil && d.files != nil {
		err = cmp.Or(d.files.check(fresh), d.disk.measure(s))
	}
	return time.Now(), err
}

func (sqlite) beginRead(s *session) error { return s.script("BEGIN") }

func (sqlite) insertRecords(s *session, records []Record) error {
	rows, calls := make([]any, 0, 9*len(records)), make([]any, 0, 5*len(records))
	for _, r := range records {
		rows = append(rows, r.Seq, r.Time, r.Type, r.Action, r.Agent, r.Tool, r.About, string(r.Body), r.Hashes)
		if r.Call != nil {
			calls = append(calls, r.Seq, r.Salt, string(r.Call), r.User, r.Session)
		}
	}
	if err := insertRows(s, "FAIL INTO records (seq, time, type, action, agent, tool, about, body, hashes)", 9, rows); err != nil {
		return err
	}
	return insertRows(s, "FAIL INTO calls (seq, salt, body, user_digest, session_digest)", 5, calls)
}

func (sqlite) setNodes(s *session, nodes []Node) error {
	values := make([]any, 0, 2*len(nodes))
	for _, n := range nodes {
		values = append(values, n.ID, n.Body)
	}
	return insertRows(s, "REPLACE INTO sealed (node, body)", 2, values)
}

// insertRows inserts up to 16 rows in a statement, and always a power of two, so that few need preparing.
// OR FAIL spares SQLite the means to undo one statement, since any error ends the transaction.
func insertRows(s *session, into string, width int, values []any) error {
	row := ", (?" + strings.Repeat(", ?", width-1) + ")"
	for n := 16; n > 0; n /= 2 {
		for ; len(values) >= n*width; values = values[n*width:] {
			if err := s.exec("INSERT OR "+into+" VALUES"+strings.Repeat(row, n)[1:], values[:n*width]...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (sqlite) version(s *session) (int, error) { return scalar[int](s, "PRAGMA user_version") }

func (sqlite) setVersion(s *session, version int) error {
	return s.script(fmt.Sprintf("PRAGMA user_version = %d", version))
}

// translate spells the type that makes a table's key its row id.
func (sqlite) translate(ddl string) string { return strings.ReplaceAll(ddl, "BIGINT", "INTEGER") }
