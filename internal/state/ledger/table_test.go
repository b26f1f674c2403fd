package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/state/store"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// A shelf is a store, with a clock that the test sets.
type shelf struct {
	*testing.T
	db     *store.DB
	config Config
	now    time.Time
}

func newShelf(t *testing.T) *shelf {
	db, err := store.OpenSQLite(t.Context(), t.TempDir(), true)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, db.Close()) })
	s := &shelf{T: t, db: db, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	s.config = Config{KeyFile: filepath.Join(t.TempDir(), "key"), Now: func() time.Time { return s.now }}
	return s
}

func (s *shelf) open() *Writer {
	w, err := Open(s.Context(), s.db, s.config)
	testkit.Must(s, err)
	return w
}

func (s *shelf) write(w *Writer, fn func(*Table)) error {
	return w.Write(s.Context(), func(tx *Tx) error {
		fn(tx.Table)
		return nil
	})
}

func (s *shelf) verifies() bool {
	report, err := Verify(s.Context(), s.db, audit.Trust{}, nil)
	testkit.Must(s, err)
	return report.OK
}

func TestTheSealedTableAgreesWithAMap(t *testing.T) {
	s, model := newShelf(t), map[string]entry{}
	writers := []*Writer{s.open(), s.open()}
	rapid.Check(t, func(t *rapid.T) {
		w, abandoned := rapid.SampledFrom(writers).Draw(t, "writer"), errors.New("abandoned")
		s.now = s.now.Add(time.Duration(rapid.IntRange(0, 90).Draw(t, "seconds")) * time.Second)
		if rapid.IntRange(0, 15).Draw(t, "rotates") == 7 {
			_, err := w.Rotate(t.Context())
			testkit.Must(t, err)
		}
		err := w.Write(t.Context(), func(tx *Tx) error {
			tx.Table.Put(tx.Table.Key("test", "1"), []byte("never committed"), s.now.Add(time.Hour), nil)
			return abandoned
		})
		if !errors.Is(err, abandoned) {
			t.Fatal(err)
		}
		testkit.Must(t, s.write(w, func(table *Table) {
			for range rapid.IntRange(0, 30).Draw(t, "puts") {
				name, owner := fmt.Sprint(rapid.IntRange(0, 299).Draw(t, "name")), []byte{rapid.ByteRange(0, 9).Draw(t, "owner")}
				value := bytes.Repeat(owner, rapid.IntRange(1, 1500).Draw(t, "size"))
				expires := s.now.Add(time.Duration(rapid.IntRange(0, 30).Draw(t, "minutes")) * time.Minute)
				table.Put(table.Key("test", name), value, expires, owner)
				model[name] = entry{expires: expires.UnixMicro(), owner: owner, value: value}
			}
			erased := []byte{rapid.ByteRange(0, 40).Draw(t, "erased")}
			table.Blank(func(owner []byte) bool { return bytes.Equal(owner, erased) })
			for name, e := range model {
				if bytes.Equal(e.owner, erased) {
					model[name] = entry{expires: e.expires}
				}
			}
		}))
		testkit.Must(t, s.write(rapid.SampledFrom(writers).Draw(t, "reader"), func(table *Table) {
			for name, want := range model {
				got, expires := table.Get(table.Key("test", name))
				if live := want.expires > s.now.UnixMicro(); live == expires.IsZero() || live && !bytes.Equal(got, want.value) {
					t.Errorf("entry %s has %d bytes until %v, want %d", name, len(got), expires, len(want.value))
				}
			}
		}))
	})
	if !s.verifies() {
		t.Error("the store does not verify")
	}
}

func TestEveryNodeIsCoveredByTheSeal(t *testing.T) {
	s := newShelf(t)
	names := func(visit func(*Table, Key)) func(*Table) {
		return func(table *Table) {
			for i := range 20 {
				visit(table, table.Key("test", fmt.Sprint(i)))
			}
		}
	}
	var ids []int64
	testkit.Must(t, s.write(s.open(), func(table *Table) {
		names(func(table *Table, key Key) { table.Put(key, make([]byte, 1200), s.now.Add(time.Hour), nil) })(table)
		for id := range table.changed {
			ids = append(ids, id)
		}
	}))
	swap := func(id int64, body []byte) (old []byte) {
		testkit.Must(t, s.db.Write(t.Context(), func(tx *store.Tx) (err error) {
			old, err = tx.Node(id)
			return errors.Join(err, tx.SetNodes([]store.Node{{ID: id, Body: body}}))
		}))
		return old
	}
	for _, id := range ids {
		for _, body := range [][]byte{nil, {'L'}} {
			old := swap(id, body)
			err := s.write(s.open(), names(func(table *Table, key Key) { table.Get(key) }))
			if !errors.Is(err, ErrTampered) || s.verifies() {
				t.Errorf("node %d was replaced by %q unnoticed: %v", id, body, err)
			}
			swap(id, old)
		}
	}
	if len(ids) < 10 || !s.verifies() {
		t.Errorf("there are %d nodes, or the store does not verify once they are put back", len(ids))
	}
}
