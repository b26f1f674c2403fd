package console

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
)

// kind is the word on a record's badge.
func kind(r audit.Record) string {
	return cmp.Or(string(r.Action), string(r.Verdict), string(r.Outcome), string(r.Status), string(r.Type), "damaged")
}

// signedReason is the reason in a record's statement, if it has one.
func signedReason(r audit.Record) string { return jsonv.Own([]byte(r.Statement)).Get("reason").Text }

// summary is what is shown beside a record's kind, agent and tool.
func summary(r audit.Record) string {
	switch r.Type {
	case audit.Decision:
		return words.Decision(intent.Decision{Reasons: r.Reasons, WouldHave: r.WouldHave, Requires: r.Requires})
	case audit.Outcome:
		return fmt.Sprintf("the outcome of record %d", r.About)
	case audit.Approval:
		return strings.TrimSuffix("by "+cmp.Or(r.By, "a program, unsigned")+": "+signedReason(r), ": ")
	case audit.Run:
		return strings.TrimSuffix("a run with "+words.Count(r.Repairs, "repair")+": "+r.Code, ": ")
	}
	return words.Record(r)
}

type recordView struct {
	audit.Record
	// Shown is empty if there is no call, and Erased says that there was one.
	Shown  callView
	Erased bool
	// Why is what a decision's explanation adds to its reasons.
	Why []string
	// Run, and with it Output, may be nil.
	Run    *intent.Run
	Output *node
	Later  []audit.Record
	JSON   string
}

// atRecord makes a handler for a path that names a record.
func atRecord(serve func(x *exchange, seq int64) error) handler {
	return func(x *exchange) error {
		seq, err := strconv.ParseUint(x.PathValue("seq"), 10, 62)
		if err != nil {
			return refusal.New(intent.CodeNotFound, "there is no such record")
		}
		return serve(x, int64(seq))
	}
}

func record(x *exchange, seq int64) error {
	p, err := x.as.Prove(x.Context(), seq)
	if err != nil {
		return err
	}
	stored := jsonv.Own(p.Stored)
	v := recordView{Record: p.Record, Erased: p.Call != "" && p.Stored == nil, Later: p.Later}
	if p.Type == audit.Decision {
		v.Shown = showCall(stored.Get("intent"), p.ApprovalID != "" && p.Action != intent.Block)
		v.Why = details(x, seq, p.Reasons)
	}
	if run := stored.Get("run").Literal(); p.Type == audit.Run && run != nil {
		if err := json.Unmarshal(run, &v.Run); err != nil {
			return err
		}
		v.Output = layOut(jsonv.Own(v.Run.Output))
	}
	if v.JSON, err = textio.IndentJSON(p.Raw); err != nil {
		return err
	}
	return page(x, "record", frame{Title: fmt.Sprintf("Record %d", seq), Tab: "activity"}, v)
}

// details never fails, so that one damaged record does not take the inbox with it.
func details(x *exchange, seq int64, reasons []string) []string {
	e, err := x.as.Explain(x.Context(), seq)
	if err != nil {
		x.Log.Error("explaining a decision", "record", seq, "error", err.Error())
		return []string{"Its record could not be read and checked, so there is no explanation."}
	}
	return words.Details(e.Lines, reasons)
}

func receipt(x *exchange, seq int64) error {
	file, err := x.as.Receipt(x.Context(), seq)
	if err != nil {
		return err
	}
	x.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="receipt-%d.json"`, seq))
	x.send(http.StatusOK, "application/json", append(textio.VisibleJSON(file), '\n'))
	return nil
}

// A verification is this process's latest check of every record. One runs at a time, apart
// from any request, since it takes time in proportion to the log.
type verification struct {
	ctx  context.Context
	done atomic.Int64

	mu     sync.Mutex
	latest verificationView
}

type verificationView struct {
	Running bool
	Done    int64
	// Ended is zero until a check has. Failed says that it could not read the store.
	Ended  time.Time
	Failed bool
	audit.Report
}

func (v *verification) view() verificationView {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest.Done = v.done.Load()
	return v.latest
}

func (v *verification) show(x *exchange) error {
	return fragment(x, http.StatusOK, "verification", v.view())
}

func (v *verification) start(x *exchange) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.latest.Running {
		v.latest.Running = true
		v.done.Store(0)
		go v.run(x.console, x.as)
	}
	return x.redirect("/console/activity")
}

func (v *verification) run(c *console, as *core.Core) {
	report, err := as.Verify(v.ctx, audit.Trust{}, v.done.Store)
	if err != nil && v.ctx.Err() == nil {
		c.Log.Error("verifying the log", "error", err.Error())
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.latest = verificationView{Ended: time.Now(), Failed: err != nil, Report: report}
}
