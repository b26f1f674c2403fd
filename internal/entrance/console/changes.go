package console

import (
	"slices"
	"strconv"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
)

const changesPage = 25

// whyNot says why the person cannot approve a change, or "" if they can try.
func whyNot(x *exchange, c intent.Change) string {
	switch {
	case c.Status != intent.ChangePending:
		return "It has been answered."
	case c.Stale:
		return "Another change has taken effect since, so the evidence is out of date. It must be proposed again."
	case !x.isAdmin():
		return "An admin must answer this change."
	case c.ProposedBy == x.as.Who().Name:
		return "You proposed this change, so a different admin must approve it."
	case slices.Contains(c.Makers, x.as.Who().Name):
		return "This change was proposed for you, or by a key that you asked for, so a different admin must approve it."
	}
	return ""
}

type changesView struct {
	Pending, Answered []intent.Change
	Next              string
}

func changes(x *exchange) error {
	all, err := x.as.Outline(x.Context())
	if err != nil {
		return err
	}
	var v changesView
	for _, c := range slices.Backward(all) {
		switch before := x.seq("before"); {
		case c.Status == intent.ChangePending:
			if len(v.Pending) < changesPage { // Past those, there is no time to read their evidence.
				if whole, err := x.as.Change(x.Context(), c.ID); err == nil { // Its own page tells of damage.
					c = whole
				}
			}
			v.Pending = append(v.Pending, c)
		case before > 0 && c.Record >= before:
		case len(v.Answered) < changesPage:
			v.Answered = append(v.Answered, c)
		default:
			v.Next = x.with("before", strconv.FormatInt(v.Answered[changesPage-1].Record, 10))
		}
	}
	return page(x, "changes", frame{Title: "Changes", Tab: "changes"}, v)
}

type changeView struct {
	intent.Change
	WhyNot    string
	MayReject bool
	// SignedReason is the reason that was signed with its answer.
	SignedReason string
	Edits        []editView
	// Whole is the content. Example may be nil.
	Whole, Example *node
	// Arguments holds the start of flipped calls, by their records. Evidence does not hold them.
	Arguments map[int64]string
}

type editView struct {
	Part     string
	Old, New *node
}

func edit(part string, oldText, newText []byte) editView {
	before, after := jsonv.Own(oldText), jsonv.Own(newText)
	return editView{part, compare(before, after), compare(after, before)}
}

func change(x *exchange) error {
	c, err := x.as.Change(x.Context(), x.PathValue("id"))
	if err != nil {
		return err
	}
	v := changeView{
		Change: c, WhyNot: whyNot(x, c), MayReject: c.Status == intent.ChangePending && x.isAdmin(),
		Whole: layOut(jsonv.Own(c.Content)), Arguments: map[int64]string{},
	}
	if c.AnswerRecord > 0 {
		answer, err := x.as.Prove(x.Context(), c.AnswerRecord)
		if err != nil {
			return err
		}
		v.SignedReason = signedReason(answer.Record)
	}
	if c.Evidence != nil {
		v.addEvidence(x)
	} else if c.Kind == intent.Connector && c.Base != "" {
		base, _ := x.as.Change(x.Context(), c.Base) // A damaged one can still be replaced.
		v.Edits = []editView{edit("connector", base.Content, c.Content)}
	}
	return page(x, "change", frame{Title: c.Name + " " + c.Version, Tab: "changes"}, v)
}

func (v *changeView) addEvidence(x *exchange) {
	v.Example = layOut(jsonv.Own([]byte(v.Evidence.Example)))
	for _, e := range v.Evidence.Diff {
		v.Edits = append(v.Edits, edit(e.Part, []byte(e.Old), []byte(e.New)))
	}
	for _, flip := range v.Evidence.Flips {
		for _, s := range flip.Examples {
			if len(v.Arguments) < changesPage {
				_, stored, _ := x.as.Record(x.Context(), s.Record) // It may have been erased.
				v.Arguments[s.Record] = textio.Clip(string(jsonv.Own(stored).Get("intent").Get("args").Literal()), 160)
			}
		}
	}
}
