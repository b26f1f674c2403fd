package console

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	governed "github.com/bridle/bridle/internal/core/changes"
)

const changesPage = 25

// whyNot says why the person cannot approve a change, or "" if they can try.
func whyNot(x *exchange, c intent.Change) string {
	switch {
	case c.Status != intent.ChangePending:
		return "It has been answered."
	case c.Stale:
		return "It is stale, and must be proposed again."
	case !x.isAdmin():
		return "An admin must answer this change."
	case c.ProposedBy == x.as.Who().Name:
		return "You proposed this change, so a different admin must approve it."
	case slices.Contains(c.Makers, x.as.Who().Name):
		return "This change was proposed for you, or by a key that you asked for, so a different admin must approve it."
	}
	return ""
}

// A proposal is a change as the person who is signed in can answer it.
type proposal struct {
	intent.Change
	// WhyNot is as from whyNot, with the cause of one that is stale.
	WhyNot    string
	MayReject bool
	// SignedReason is the reason that was signed with its answer.
	SignedReason string
}

// State changes whenever its standing or its buttons would.
func (p proposal) State() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, p.ID, p.Status, p.InEffect, p.WhyNot, p.MayReject)))
}

func loadProposal(x *exchange, id string) (proposal, error) {
	c, cause, err := x.as.ChangeAndCause(x.Context(), id)
	if err != nil {
		return proposal{}, err
	}
	p := proposal{Change: c, WhyNot: whyNot(x, c), MayReject: c.Status == intent.ChangePending && x.isAdmin()}
	if c.Stale {
		p.WhyNot = "Nobody can approve this now: " + cause + "."
	}
	if c.AnswerRecord > 0 {
		answer, err := x.as.Prove(x.Context(), c.AnswerRecord)
		if err != nil {
			return p, err
		}
		p.SignedReason = signedReason(answer.Record)
	}
	return p, nil
}

type changesView struct {
	Pending, Answered []proposal
	// Here and Next are addresses.
	Here, Next string
}

// State changes whenever the list would.
func (v changesView) State() string {
	sum := sha256.New()
	for _, p := range slices.Concat(v.Pending, v.Answered) {
		sum.Write([]byte(p.State()))
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

func changes(x *exchange) error {
	all, err := x.as.Outline(x.Context())
	if err != nil {
		return err
	}
	v := changesView{Here: x.with("part", "list")}
	for _, c := range slices.Backward(all) {
		p := proposal{Change: c, WhyNot: whyNot(x, c)}
		switch before := x.seq("before"); {
		case c.Status == intent.ChangePending:
			if len(v.Pending) < changesPage { // Past those, there is no time to read their evidence.
				if whole, err := loadProposal(x, c.ID); err == nil { // Its own page tells of damage.
					p = whole
				}
			}
			v.Pending = append(v.Pending, p)
		case before > 0 && c.Record >= before:
		case len(v.Answered) < changesPage:
			v.Answered = append(v.Answered, p)
		default:
			v.Next = fmt.Sprint("?before=", v.Answered[changesPage-1].Record)
		}
	}
	if x.param("part") != "" {
		return fragment(x, http.StatusOK, "change-list", v)
	}
	return page(x, "changes", frame{Title: "Changes", Tab: "changes"}, v)
}

type changeView struct {
	proposal
	Edits     []editView
	Widenings []wideningView
	Moves     []governed.Move
	// Unweighed says that those two could not be worked out.
	Unweighed bool
	// Whole is the content. Example may be nil.
	Whole, Example *node
	// Arguments holds the start of flipped calls, by their records. Evidence does not hold them.
	Arguments map[int64]string
}

type wideningView struct {
	Part, Widens, Why string
	Example           *node
}

func change(x *exchange) error {
	p, err := loadProposal(x, x.PathValue("id"))
	if err != nil {
		return err
	}
	if x.param("part") != "" {
		return fragment(x, http.StatusOK, "change-standing", p)
	}
	v := changeView{proposal: p, Whole: layOut(jsonv.Own(p.Content)), Arguments: map[int64]string{}}
	if p.Evidence != nil {
		v.addEvidence(x)
		v.Unweighed = v.addImpact(x) != nil
	} else if p.Kind == intent.Connector && p.Base != "" {
		base, _ := x.as.Change(x.Context(), p.Base) // A damaged one can still be replaced.
		v.Edits = editsOf([]intent.Edit{{Part: "connector", Old: string(base.Content), New: string(p.Content)}})
	}
	return page(x, "change", frame{Title: p.Name + " " + p.Version, Tab: "changes"}, v)
}

func (v *changeView) addEvidence(x *exchange) {
	v.Example, v.Edits = layOut(jsonv.Own([]byte(v.Evidence.Example))), editsOf(v.Evidence.Diff)
	for _, flip := range v.Evidence.Flips {
		for _, s := range flip.Examples {
			if len(v.Arguments) == changesPage {
				return
			}
			if p, err := x.as.Prove(x.Context(), s.Record); err == nil { // Its own page tells of damage.
				v.Arguments[s.Record] = textio.Clip(string(jsonv.Own(p.Stored).Get("intent").Get("args").Literal()), 160)
			}
		}
	}
}

// addImpact adds nothing to a change that cannot be approved.
func (v *changeView) addImpact(x *exchange) error {
	if v.Stale {
		return nil
	}
	known, err := x.as.KnownAgents(x.Context())
	if err != nil {
		return err
	}
	if v.Moves, err = x.as.Moves(x.Context(), v.ID, known); err != nil || v.Evidence.Widens == "no" {
		return err
	}
	widenings, err := x.as.Widenings(x.Context(), v.ID)
	for _, w := range widenings {
		v.Widenings = append(v.Widenings, wideningView{w.Part, w.Widens, w.Why, layOut(w.Example)})
		for i, e := range v.Edits {
			if (e.Part == w.Part || e.Was == w.Part) && e.Widens != "yes" && (w.Old == "" || e.Old != nil) && (w.New == "" || e.New != nil) {
				v.Edits[i].Widens = w.Widens
			}
		}
	}
	return err
}
