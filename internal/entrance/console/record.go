package console

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/entrance/words"
)

type recordView struct {
	entry
	// Shown is empty if there is no call, and Erased says that there was one.
	Shown  callView
	Erased bool
	// Why is what a decision's explanation adds to its reasons.
	Why []string
	// Run, and with it Output, may be nil.
	Run    *intent.Run
	Output *node
	// Story is empty for a record that has no links, and Causes as in browse.Proven. Distrusted says that there were such.
	Story      []entry
	Causes     []eventView
	Distrusted bool
	// Thread is the record whose call gives the story's timeline, if Traced.
	Thread int64
	// Receipt is nil if the story has no decision. Broken says that some of the story is damaged.
	Receipt *receiptView
	Broken  bool
	JSON    string
}

// A receiptView offers the receipt of one record, and says how to verify it.
type receiptView struct {
	Seq int64
	Key string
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
	v := recordView{entry: entryOf(browse.Row{Entry: *p.Entry}), Erased: p.Call != "" && p.Stored == nil}
	if err := v.addStory(x, p); err != nil {
		return err
	}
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

func (v *recordView) addStory(x *exchange, p browse.Proven) (err error) {
	story := entriesOf(p.Story)
	for i, e := range story {
		story[i].Current = e.Seq == v.Seq
		if e.Traced && (v.Thread == 0 || e.Seq == v.Seq) {
			v.User, v.Session, v.Traced, v.Thread = e.User, e.Session, true, e.Seq
		}
		v.Broken = v.Broken || e.Damaged
		v.Distrusted = v.Distrusted || len(e.Causes()) > 0
		// A release's receipt has its approvals checked against the call that ran.
		if e.Type == audit.Decision && (v.Receipt == nil || len(e.Approvals) > 0 || e.Seq == v.Seq) {
			v.Receipt = &receiptView{Seq: e.Seq}
		}
	}
	for _, event := range p.Causes {
		v.Causes = append(v.Causes, eventView{Event: event})
	}
	if len(story) > 1 {
		v.Story = story
	}
	if v.Receipt != nil {
		v.Receipt.Key, err = x.as.TrustedKey(x.Context())
	}
	return err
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
