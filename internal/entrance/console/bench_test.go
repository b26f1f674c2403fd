package console

import (
	"flag"
	"fmt"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/testkit"
)

var records = flag.Int64("records", 1_000_000, "the size of the log in BenchmarkPages")

// BenchmarkPages uses PostgreSQL if the tests do. The log spans a month, and 1,000 requests wait.
func BenchmarkPages(b *testing.B) {
	var made atomic.Int64
	const month = 30 * 24 * time.Hour
	start := time.Now().Add(-month)
	c := core.Config{Data: b.TempDir(), Now: func() time.Time { return start.Add(month / time.Duration(*records) * time.Duration(made.Load())) }}
	if os.Getenv("BRIDLE_TEST_DATABASE") != "" {
		c.Data, c.Database, c.KeyFile = "", testkit.Postgres(b), c.Data+"/key"
	}
	d := newDesk(b, c)
	var group errgroup.Group
	for range 256 {
		group.Go(func() (err error) {
			for n := made.Add(1); n <= *records && err == nil; n = made.Add(1) {
				in := intent.Intent{Tool: "read", Args: fmt.Appendf(nil, `{"order":"A-%d","note":"The parcel arrived broken."}`, n)}
				if n > *records-1000 {
					in.Tool = "pay"
				}
				_, err = (gate.Gate{Judge: d.engine}).Guard(b.Context(), in)
			}
			return err
		})
	}
	testkit.Must(b, group.Wait())
	clerk, admin, middle := d.enrol("finance"), d.enrol("admin"), start.Add(month/2).Format(time.DateOnly)
	for _, page := range [][3]string{
		{"changes", clerk, "changes"}, {"agents", clerk, "agents"},
		{"activity", clerk, "activity"}, {"month", clerk, "activity?period=month"}, {"by-date", clerk, "activity?from=" + middle + "&to=" + middle},
		{"rare-type", clerk, "activity?show=key_added"}, {"no-match", admin, "activity?tool=*none*"},
		{"no-text", admin, "activity?q=nowhere"}, {"by-agent", admin, "activity?agent=def&period=month"},
		{"timeline", clerk, fmt.Sprint("timeline?record=", *records/2)}, {"hold", clerk, fmt.Sprint("records/", *records-500)},
		{"record", clerk, fmt.Sprint("records/", *records/2)}, {"receipt", clerk, fmt.Sprint("records/", *records/2, "/receipt")},
	} {
		b.Run(page[0], func(b *testing.B) {
			for b.Loop() {
				d.get(page[1], page[2])
			}
		})
	}
}
