package cli

import (
	"cmp"
	"errors"
	"os"
	"slices"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/proof/approval"
)

type rejectCmd struct {
	ID     string   `arg:"" optional:"" help:"The request to reject."`
	More   []string `arg:"" optional:"" help:"More of them."`
	Agent  string   `placeholder:"NAME" help:"Reject every open request of this agent's."`
	Reason string   `help:"Why. It is signed, kept for good and shown to the model, so put personal data in --note."`
	Noting
	Signing
}

func (c *rejectCmd) Run(a *app) error {
	switch {
	case (c.ID == "") == (c.Agent == ""):
		return errors.New("give either the ids of requests, or --agent NAME for all of an agent's")
	case c.ID != "" && len(c.More) == 0:
		one := answerCmd{ID: c.ID, Reason: c.Reason, Signing: c.Signing}
		return one.answer(a, core.Config{Access: core.Write}, intent.Reject, jsonv.Value{}, c.Note)
	}
	if err := cmp.Or(approval.CheckReason(c.Reason), approval.CheckNote(c.Note)); err != nil {
		return err
	}
	s, err := a.writer()
	if err != nil {
		return err
	}
	batch := rejections{app: a, site: s.site}
	ids := append([]string{c.ID}, c.More...)
	if c.Agent != "" {
		ids, err = batch.openOf(c.Agent)
	}
	if err != nil {
		return err
	}
	return batch.reject(c, ids)
}

// rejections are answers to several requests. One that is refused does not stop the rest.
type rejections struct {
	*app
	site    site
	refused bool
}

// openOf lists an agent's pending and approved requests.
func (b *rejections) openOf(agent string) (ids []string, _ error) {
	for _, status := range []intent.ApprovalStatus{intent.Pending, intent.Approved} {
		for r, err := range b.site.Approvals(b.ctx, status, 0) {
			if err != nil {
				return nil, err
			}
			if r.Agent == agent {
				ids = append(ids, r.ID)
			}
		}
	}
	if ids == nil {
		return nil, refusal.New(intent.CodeNotFound, "%s has no open request; `bridle approvals list` shows whose there are", agent)
	}
	return ids, nil
}

// passOver reports a refusal that is about one request, and returns any other error.
func (b *rejections) passOver(id string, err error) error {
	if code := refusal.Code(err); code == intent.CodeUnauthorized || !slices.Contains(refusals, code) {
		return err
	}
	b.refused = true
	b.notef("%s is not rejected: %s", id, err)
	return nil
}

// draft shows a request, and returns the statement that rejects what was shown.
func (b *rejections) draft(p *printer, id, reason string) ([]byte, error) {
	r, err := b.openRequest(b.site, id)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(p.request(b.explained(b.site, r)), p.flush()); err != nil {
		return nil, err
	}
	return approval.Draft(r, intent.Reject, reason, jsonv.Value{})
}

// reject shows every request, asks once, unlocks the key once, and signs a statement for each.
func (b *rejections) reject(c *rejectCmd, ids []string) error {
	key, err := c.key(b.app)
	if err != nil {
		return err
	}
	ask := isTerminal(os.Stdin) && !c.Yes
	p := b.forPerson(ask)
	var shown []string
	statements := map[string][]byte{}
	for _, id := range ids {
		if statements[id] != nil {
			continue
		}
		statement, err := b.draft(p, id, c.Reason)
		if err == nil {
			shown, statements[id] = append(shown, id), statement
		} else if err := b.passOver(id, err); err != nil {
			return err
		}
	}
	if shown == nil || ask && !agrees("Sign "+words.Count(len(shown), "rejection")+"?") {
		b.notef("Nothing was signed.")
		return exitFailed
	}
	unlocked, err := key.Unlock()
	if err != nil {
		return err
	}
	defer unlocked.Close()
	for _, id := range shown {
		signature, err := unlocked.Sign(approval.Namespace, statements[id])
		if err != nil {
			return err
		}
		signed := intent.Signed{Statement: string(statements[id]), Signature: signature, Note: c.Note}
		r, err := b.site.Answer(b.ctx, id, intent.Reject, signed)
		if err == nil {
			b.answered(r)
		} else if err := b.passOver(id, err); err != nil {
			return err
		}
	}
	if b.refused {
		return exitFailed
	}
	return nil
}
