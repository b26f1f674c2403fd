package access_test

import (
	"cmp"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/state/access"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/state/ledger"
	"github.com/bridle/bridle/internal/state/store"
	"github.com/bridle/bridle/internal/testkit"
)

func open(t *testing.T) access.Log {
	dir := t.TempDir()
	db, err := store.OpenSQLite(t.Context(), dir, true)
	testkit.Must(t, err)
	log, err := access.Open(t.Context(), db, ledger.Config{KeyFile: filepath.Join(dir, "key")}, true)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, log.Close()) })
	return log
}

func TestTheZeroPrincipalAndTheZeroPermissionAreRefused(t *testing.T) {
	nobody := open(t)
	for name, try := range map[string]struct {
		log  access.Log
		need identity.Permission
	}{"principal": {nobody, identity.Enter}, "permission": {nobody.As(identity.Operator()), 0}} {
		wrote := try.log.Write(t.Context(), try.need, func(*access.Batch) error { return errors.New("it ran") })
		_, read := try.log.State(t.Context(), try.need)
		_, rows := try.log.Rows(t.Context(), try.need)
		if !refusal.Is(wrote) || !refusal.Is(read) || !refusal.Is(rows) {
			t.Errorf("the zero %s got %v, %v and %v", name, wrote, read, rows)
		}
	}
}

func TestWhatIsWrittenBeforeARefusalIsNotCommitted(t *testing.T) {
	log := open(t).As(identity.Operator())
	for name, write := range map[string]func(*access.Batch) error{
		"record": func(b *access.Batch) error {
			_, err := b.Append(audit.Record{Type: audit.Freeze, Agent: "a"}, nil)
			return err
		},
		"row": func(b *access.Batch) error { return b.Store.UsePass("p", b.Now.UnixMicro(), 0) },
		"entry": func(b *access.Batch) error {
			b.Table.Put(b.Table.Key("k"), []byte("v"), b.Now.Add(time.Hour), nil)
			return b.Table.Err()
		},
	} {
		err := log.Write(t.Context(), identity.Freeze, func(b *access.Batch) error {
			return cmp.Or(write(b), refusal.New(intent.CodeConflict, "too late"))
		})
		if err == nil || refusal.Is(err) {
			t.Errorf("a refusal after a %s gave %v", name, err)
		}
	}
	kept, err := access.Read(t.Context(), log, identity.Read, func(v access.View) (bool, error) {
		used, err := v.Store.PassUsed("p")
		value, _ := v.Table.Get(v.Table.Key("k"))
		return used || value != nil || v.Seal.Size > 1, err
	})
	if kept || err != nil {
		t.Errorf("the writes were kept (%v)", err)
	}
}
