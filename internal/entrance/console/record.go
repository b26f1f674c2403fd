package console

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/entrance/words"
)

// kind is the word on a record's badge.
func kind(r audit.Record) string {
	return cmp.Or(string(r.Action), string(r.Verdict), string(r.Outcome), string(r.Status), string(r.Type), "damaged")
}

// signedReason is the reason in a record's statement, if it has one.
func signedReason(r audit.Record) string { return parse(r.Statement).Get("reason").Text }

// summary is what is shown beside a record's kind, agent and tool.
func summary(r audit.Record) (text string) {
	switch r.Type {
	case audit.Decision:
		text = words.Decision(intent.Decision{Reasons: r.Reasons, WouldHave: r.WouldHave, Requires: r.Requires})
	case audit.Outcome:
		text = fmt.Sprintf("the outcome of record %d", r.About)
	case audit.Approval:
		text = strings.TrimSuffix("by "+cmp.Or(r.By, "a program, unsigned")+": "+signedReason(r), ": ")
	case audit.Run:
		text = strings.TrimSuffix("a run with "+words.Count(r.Repairs, "repair")+": "+r.Code, ": ")
	default:
		text = words.Record(r)
	}
	return text
}

type recordView struct {
	audit.Record
	// Shown is empty if there is no call, and Erased says that there was one.
	Shown  callView
	Erased bool
	// Run, and with it Output, may be nil.
	Run    *intent.Run
	Output *node
	Later  []audit.Record
	JSON   string
}

func (x *exchange) pathSeq() (int64, error) {
	seq, err := strconv.ParseUint(x.PathValue("seq"), 10, 62)
	if err != nil {
		return 0, refusal.New(intent.CodeNotFound, "there is no such record")
	}
	return int64(seq), nil
}

func record(x *exchange) error {
	seq, err := x.pathSeq()
	if err != nil {
		return err
	}
	p, err := x.as.Prove(x.Context(), seq)
	if err != nil {
		return err
	}
	stored := parse(p.Stored)
	v := recordView{Record: p.Record, Erased: p.Call != "" && p.Stored == nil, Later: p.Later}
	if p.Type == audit.Decision {
		v.Shown = showCall(stored.Get("intent"))
	}
	if run := stored.Get("run").Literal(); p.Type == audit.Run && run != nil {
		if err := json.Unmarshal(run, &v.Run); err != nil {
			return err
		}
		v.Output = layOut(parse(v.Run.Output))
	}
	if v.JSON, err = textio.IndentJSON(p.Raw); err != nil {
		return err
	}
	return page(x, "record", frame{Title: fmt.Sprintf("Record %d", seq), Tab: "activity"}, v)
}

func receipt(x *exchange) error {
	seq, err := x.pathSeq()
	if err != nil {
		return err
	}
	file, err := x.as.Receipt(x.Context(), seq)
	if err != nil {
		return err
	}
	x.w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="receipt-%d.json"`, seq))
	x.send(http.StatusOK, "application/json", append(textio.VisibleJSON(file), '\n'))
	return nil
}
