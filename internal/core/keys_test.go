package core_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/proof/apikey"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

// issue returns the store as the holder of a new key has it.
func (s *site) issue(by *core.Core, who intent.Identity) *core.Core {
	s.Helper()
	issued, err := by.AddKey(s.Context(), who)
	testkit.Must(s, err)
	holder, err := by.WithKey(s.Context(), issued.APIKey, identity.Enter)
	testkit.Must(s, err)
	return holder
}

func agent(name string) intent.Identity { return intent.Identity{Name: name, Holder: intent.Agent} }

func service(name string, scopes ...string) intent.Identity {
	return intent.Identity{Name: name, Holder: intent.Service, Scopes: scopes}
}

func (s *site) keyOf(e *core.Core, name string) intent.Key {
	s.Helper()
	all, err := e.Identities(s.Context())
	testkit.Must(s, err)
	return all[slices.IndexFunc(all, func(who intent.Identity) bool { return who.Name == name })].Keys[0]
}

func TestAKeyExpires(t *testing.T) {
	o := newOffice(t)
	end := o.config.Now().Add(time.Hour).UTC()
	brief := agent("bot")
	brief.KeyExpires = end
	bot, lasting := o.issue(o.maker.Core, brief), o.issue(o.maker.Core, agent("bot"))
	temp := apikey.New()
	o.enact(intent.Person, fmt.Sprintf(`{"person":"temp","sha256":%q,"keyExpires":%q}`, apikey.Hash(temp), end.Format(time.RFC3339)))
	if got := o.keyOf(o.e, "bot").Expires; !got.Equal(end) {
		t.Errorf("the key is listed as expiring at %v", got)
	}

	o.pass(time.Hour - time.Second)
	o.expect(bot, calling("read", "{}"), intent.Allow)
	testkit.Must(t, failure(o.e.WithKey(t.Context(), temp, identity.Read)))
	o.pass(time.Second)
	refusedAs(t, failure(o.e.WithKnownKey(t.Context(), temp, identity.Read)), intent.CodeUnauthorized)
	refusedAs(t, failure(bot.InEffect(t.Context(), "")), intent.CodeUnauthorized)
	o.expect(bot, calling("read", "{}"), intent.Block, "expired")
	o.expect(lasting, calling("read", "{}"), intent.Allow)
	refusedAs(t, failure(o.e.AddKey(t.Context(), brief)), intent.CodeBadInput)

	o.pass(-time.Hour)
	o.expect(bot, calling("read", "{}"), intent.Block, "expired")
}

func TestAKeysIssuerAndUseAreKept(t *testing.T) {
	o := newOffice(t)
	start := o.config.Now()
	issued, err := o.maker.AddKey(t.Context(), agent("bot"))
	testkit.Must(t, err)
	if key := o.keyOf(o.e, "bot"); !slices.Equal(key.IssuedBy, []string{"maker"}) || !key.Issued.Equal(start) || !key.LastUsed.IsZero() {
		t.Errorf("a new key is listed as %+v", key)
	}
	for _, step := range []struct{ wait, noted time.Duration }{{0, 0}, {9 * time.Minute, 0}, {time.Minute, 10 * time.Minute}} {
		o.pass(step.wait)
		bot, err := o.e.WithKnownKey(t.Context(), issued.APIKey, identity.Act)
		testkit.Must(t, err)
		raw, _, err := o.e.Record(t.Context(), o.expect(bot, calling("read", "{}"), intent.Allow).Record)
		testkit.Must(t, err)
		if r, _ := audit.Parse(raw); r.KeyID != issued.KeyID {
			t.Errorf("the decision names the key %q", r.KeyID)
		}
		if got := o.keyOf(o.e, "bot").LastUsed.Sub(start); got != step.noted {
			t.Errorf("the last use is at %v, want %v", got, step.noted)
		}
	}
	o.enact(intent.Person, fmt.Sprintf(`{"person":"new","sha256":%q}`, apikey.Hash(apikey.New())))
	if by := o.keyOf(o.e, "new").IssuedBy; !slices.Equal(by, []string{"maker", "checker"}) || len(o.keyOf(o.e, "maker").IssuedBy) > 0 {
		t.Errorf("a person's key was issued by %q", by)
	}
}

func TestAServiceHasAScopeAndNoMore(t *testing.T) {
	o := newOffice(t)
	o.issue(o.maker.Core, service("scraper", "metrics"))
	withRole, scopedAgent := service("s", "audit"), agent("a")
	withRole.Roles, scopedAgent.Scopes = []string{"admin"}, []string{"audit"}
	for _, who := range []intent.Identity{service("s"), service("s", "admin"), service("s", "audit", ""), withRole, scopedAgent} {
		refusedAs(t, failure(o.maker.AddKey(t.Context(), who)), intent.CodeBadInput)
	}
	for _, who := range []intent.Identity{service("scraper", "audit"), service("scraper", "audit", "metrics"), service("clerk", "audit")} {
		refusedAs(t, failure(o.maker.AddKey(t.Context(), who)), intent.CodeConflict)
	}
}

func TestTheLastAdminIsKept(t *testing.T) {
	o := newOffice(t)
	o.issue(o.e, intent.Identity{Name: "lapsed", Holder: intent.Human, Roles: []string{"admin"}, KeyExpires: o.config.Now().Add(time.Second)})
	o.pass(time.Second)
	testkit.Must(t, o.maker.Revoke(t.Context(), "checker", ""))
	for _, id := range []string{"", o.maker.Who().KeyID()} {
		refusedAs(t, o.maker.Revoke(t.Context(), "maker", id), intent.CodeConflict)
	}
	o.person(o.e, "maker")
	testkit.Must(t, o.maker.Revoke(t.Context(), "maker", o.maker.Who().KeyID()))
	testkit.Must(t, o.e.Revoke(t.Context(), "maker", ""))
}

func proposal(version int, person string) intent.Proposal {
	content := fmt.Appendf(nil, `{"name":"all","version":"%d","defaultAction":"allow"}`, version)
	return intent.Proposal{Kind: intent.GuardPolicy, Reason: "r", Content: content, OnBehalfOf: person}
}

func (s *site) send(by *core.Core, p intent.Proposal) intent.Change {
	s.Helper()
	c, err := by.Propose(s.Context(), p)
	testkit.Must(s, err)
	return c
}

func TestNobodyBehindAServicesProposalApprovesIt(t *testing.T) {
	o := newOffice(t)
	// The maker has seen the key of a new admin, and with that asks for CI's.
	puppetKey := apikey.New()
	o.enact(intent.Person, fmt.Sprintf(`{"person":"puppet","roles":["admin"],"sha256":%q}`, apikey.Hash(puppetKey)))
	puppet, err := o.e.WithKey(t.Context(), puppetKey, identity.Enter)
	testkit.Must(t, err)
	ci, author := o.issue(puppet, service("ci", "propose")), o.person(o.e, "author", "admin")

	for _, name := range []string{"", "Author", "author ", "nobody", "ci"} {
		refusedAs(t, failure(ci.Propose(t.Context(), proposal(2, name))), intent.CodeBadInput)
	}
	change := o.send(ci, proposal(2, "author"))
	if !slices.Equal(change.Makers, []string{"maker", "puppet", "ci", "author"}) || change.Evidence.Replay.Judged == 0 {
		t.Errorf("got %+v", change)
	}
	refusedAs(t, author.check(change), intent.CodeForbidden)
	refusedAs(t, o.maker.check(change), intent.CodeForbidden)
	refusedAs(t, person{o.site, ci, o.checker.key}.check(change), intent.CodeForbidden)
	testkit.Must(t, o.checker.check(change))

	forLeaver, byLeakedKey := o.send(ci, proposal(3, "clerk")), o.send(ci, proposal(4, "author"))
	testkit.Must(t, o.e.Revoke(t.Context(), "clerk", ""))
	refusedAs(t, o.checker.check(forLeaver), intent.CodeConflict)
	next := o.issue(o.e, service("ci", "propose"))
	testkit.Must(t, o.e.Revoke(t.Context(), "ci", ci.Who().KeyID()))
	refusedAs(t, o.checker.check(byLeakedKey), intent.CodeConflict)
	testkit.Must(t, o.maker.check(o.send(next, proposal(4, "author"))))
}

func TestTheSameProposalIsMadeOnce(t *testing.T) {
	o := newOffice(t)
	ids := make(chan string)
	for range 4 {
		go func() {
			c, _ := o.maker.Propose(t.Context(), proposal(2, ""))
			ids <- c.ID
		}()
	}
	made := slices.Compact([]string{<-ids, <-ids, <-ids, <-ids})
	first := o.send(o.checker.Core, proposal(2, ""))
	if len(made) != 1 || first.ID != made[0] || first.ProposedBy != "maker" {
		t.Fatalf("made %q, and then %+v", made, first)
	}
	fresh := func(why string, p intent.Proposal) intent.Change {
		c := o.send(o.maker.Core, p)
		if slices.Contains(made, c.ID) {
			t.Errorf("%s, no new change was made", why)
		}
		made = append(made, c.ID)
		return c
	}
	tested := proposal(2, "")
	tested.Tests = json.RawMessage(`[{"name":"reads","call":{"tool":"read"},"expect":"allow"}]`)
	fresh("with other tests", tested)
	testkit.Must(t, failure(o.checker.AnswerChange(t.Context(), first.ID, intent.Reject, o.checker.stepUp(first, intent.Reject))))
	fresh("after a rejection", proposal(2, ""))
	testkit.Must(t, o.checker.check(o.send(o.maker.Core, proposal(3, ""))))
	last := fresh("once stale", proposal(2, ""))
	testkit.Must(t, o.checker.check(last))
	if again := o.send(o.maker.Core, proposal(2, "")); again.ID != last.ID || !again.InEffect {
		t.Errorf("what is in effect was proposed again as %+v", again)
	}
}
