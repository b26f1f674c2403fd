package compat_test

import (
	"bytes"
	"cmp"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/state/store"
	"github.com/bridle/bridle/internal/testkit"
)

var fixture = flag.String("fixture", "", "write a new fixture with this name, such as v2")

func TestWriteFixture(t *testing.T) {
	if *fixture != "" {
		testkit.Must(t, generate(t, filepath.Join("testdata", *fixture)))
	}
}

// generate writes a fixture with today's code, in a folder that must not exist.
func generate(t *testing.T, dir string) error {
	if _, err := os.Stat(dir); err == nil {
		return fmt.Errorf("%s exists, and a fixture never changes; give a new name", dir)
	}
	data := testkit.Folder(t, map[string]string{"bridle.key": firstKey})
	s := newSite(t, core.Config{Data: data}, noon.Add(-time.Hour))
	files := s.tell(data)
	var export bytes.Buffer
	testkit.Must(t, s.e.Export(t.Context(), &export))
	files["export.jsonl"], files["public-key.txt"] = export.Bytes(), []byte(must(s.e.PublicKey(t.Context()))+"\n")

	s = newSite(t, core.Config{Data: data}, noon)
	contents := jsontext.Value(s.contents())
	testkit.Must(t, contents.Indent())
	files["contents.json"] = append(contents, '\n')

	db := must(sql.Open("sqlite", filepath.Join(data, "bridle.db")))
	files["postgres.sql"] = dump(t, db)
	must(db.ExecContext(t.Context(), "PRAGMA wal_checkpoint(TRUNCATE)"))
	testkit.Must(t, db.Close())
	files["bridle.db"], files["bridle.key"] = read(t, data, "bridle.db"), read(t, data, "bridle.key")

	testkit.Must(t, os.Mkdir(dir, 0o755))
	for name, text := range files {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	return nil
}

// dump writes a SQLite store as the SQL that makes the same in PostgreSQL. No table may be empty,
// but those that format 1 alone used.
func dump(t *testing.T, db *sql.DB) (text []byte) {
	for _, path := range glob(t, migrationFiles) {
		text = append(text, read(t, path)...)
	}
	text = fmt.Appendf(text, "\nCREATE TABLE bridle_format (version BIGINT NOT NULL);\nINSERT INTO bridle_format VALUES (%d);\n", store.Format())
	for _, table := range query(t, db, "SELECT name FROM sqlite_schema WHERE type = 'table'") {
		rows := query(t, db, fmt.Sprint("SELECT * FROM ", table[0]))
		if rows == nil && !slices.Contains([]string{"charges", "releases", "sessions"}, fmt.Sprint(table[0])) {
			t.Fatalf("the story leaves table %s empty", table[0])
		}
		for _, row := range rows {
			literals := make([]string, len(row))
			for i, value := range row {
				switch value := value.(type) {
				case nil:
					literals[i] = "NULL"
				case []byte:
					literals[i] = fmt.Sprintf(`'\x%x'`, value)
				default:
					literals[i] = "'" + strings.ReplaceAll(fmt.Sprint(value), "'", "''") + "'"
				}
			}
			text = fmt.Appendf(text, "INSERT INTO %s VALUES (%s);\n", table[0], strings.Join(literals, ", "))
		}
	}
	return text
}

func query(t *testing.T, db *sql.DB, statement string) (all [][]any) {
	rows := must(db.QueryContext(t.Context(), statement))
	defer rows.Close()
	for rows.Next() {
		row := make([]any, len(must(rows.Columns())))
		places := make([]any, len(row))
		for i := range row {
			places[i] = &row[i]
		}
		testkit.Must(t, rows.Scan(places...))
		all = append(all, row)
	}
	testkit.Must(t, rows.Err())
	return all
}

// recordFields lists the fields that each type of record has in a fixture's export.
func recordFields(t *testing.T, dir string) facts {
	f := facts{}
	var walk func(at string, v jsonv.Value)
	walk = func(at string, v jsonv.Value) {
		f.add("%s is written", at)
		each(v, func(key string, member jsonv.Value) { walk(at+"."+key, member) })
		if v.Kind == jsonv.Array {
			for _, item := range v.Items() {
				walk(at+"[]", item)
			}
		}
	}
	for line := range bytes.Lines(read(t, dir, "export.jsonl")) {
		record := parse(t, line)
		walk(cmp.Or(record.Get("type").Text, "the last line"), record)
	}
	return f
}

// The generator is needed seldom, so this keeps it working. It also shows what today's code writes.
func TestANewFixtureIsWholeAndIsNotOverwritten(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new")
	testkit.Must(t, generate(t, dir))
	if before := read(t, dir, "bridle.db"); generate(t, dir) == nil || !bytes.Equal(before, read(t, dir, "bridle.db")) {
		t.Error("a fixture was overwritten")
	}
	checkStore(t, dir, copyToSQLite(t, dir))
	checkEvidence(t, dir)
	for _, earlier := range glob(t, fixtures) {
		if broken, _ := compare(recordFields(t, earlier), recordFields(t, dir)); broken != nil {
			t.Errorf("records have lost fields since %s:\n%s", earlier, strings.Join(broken, "\n"))
		}
	}
}
