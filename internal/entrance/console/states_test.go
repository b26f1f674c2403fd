package console

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/state/identity"
	"github.com/bridle/bridle/internal/testkit"
)

// sign answers a request or a change as the page's script does.
func (d *desk) sign(cookie, path string, c choice) {
	d.Helper()
	post := func(to string, body []byte, err error) []byte {
		d.Helper()
		testkit.Must(d, err)
		w := d.ask(cookie, "POST /console/"+path+to, string(body))
		if w.Code != http.StatusOK {
			d.Fatalf("%s%s: %d %s", path, to, w.Code, w.Body)
		}
		return w.Body.Bytes()
	}
	var drafted draft
	body, err := jsonv.Marshal(c)
	testkit.Must(d, jsonv.UnmarshalExactly(post("/statement", body, err), &drafted))
	body, err = jsonv.Marshal(signedDraft{c, drafted.Statement, d.devices[cookie].Get(drafted.Statement)})
	post("/answer", body, err)
}

func (d *desk) acting(cookie string) *core.Core {
	who, err := d.engine.Visitor(d.Context(), strings.TrimPrefix(cookie, (&console{}).cookieName()+"="))
	testkit.Must(d, err)
	return d.engine.As(who)
}

func (d *desk) shows(cookie, path string, texts ...string) {
	d.Helper()
	html := d.get(cookie, path)
	for _, text := range texts {
		if !strings.Contains(html, text) {
			d.Errorf("%q lacks %s:\n%s", path, text, html)
		}
	}
}

func TestANewPasskeyApprovesWhatALostOneHad(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir()})
	request := "requests/" + d.hold("{}").ApprovalID
	d.sign(d.clerk, request, choice{Verdict: intent.Approve})
	testkit.Must(t, d.engine.Revoke(t.Context(), "finance", d.acting(d.clerk).Who().Passkeys[0].KeyID))
	if strings.Contains(d.get(d.admin, request), "Approved") {
		t.Error("the card shows an approval that no longer counts")
	}
	d.shows(d.enrol("finance"), "", `data-verdict="approve"`)
}

func TestNoPasskeyIsAskedForInVain(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir()})
	request := "requests/" + d.hold("{}").ApprovalID
	refused := func(cookie, want string) {
		if w := d.ask(cookie, "POST /console/"+request+"/statement", `{"verdict":"approve"}`); w.Code/100 != 4 || !strings.Contains(w.Body.String(), want) {
			t.Errorf("got %d %s, want %s", w.Code, w.Body, want)
		}
	}
	refused(d.admin, "holds no such role")
	d.sign(d.clerk, request, choice{Verdict: intent.Reject, Reason: "no"})
	refused(d.clerk, "already rejected")
}

func TestADamagedCallLeavesTheInboxWorking(t *testing.T) {
	dir := t.TempDir()
	d := newDesk(t, core.Config{Data: dir})
	damaged, whole := d.hold(`{"to":"first"}`), d.hold(`{"to":"second"}`)
	db, err := sql.Open("sqlite", filepath.Join(dir, "bridle.db"))
	testkit.Must(t, err)
	defer func() { testkit.Must(t, db.Close()) }()
	_, err = db.ExecContext(t.Context(), "UPDATE calls SET body = replace(body, 'first', 'planted-text')")
	testkit.Must(t, err)
	d.shows(d.clerk, "", "changed outside Bridle", "second")
	d.shows(d.clerk, "?request="+whole.ApprovalID, `data-sign="/console/requests/`+whole.ApprovalID)
	if html := d.get(d.clerk, "requests/"+damaged.ApprovalID); strings.Contains(html, "data-sign") || strings.Contains(html, "planted-text") {
		t.Errorf("the damaged call is shown, or can be answered:\n%s", html)
	}
	_, err = db.ExecContext(t.Context(), "UPDATE requests SET detail = '' WHERE id = ?", damaged.ApprovalID)
	testkit.Must(t, err)
	d.shows(d.clerk, "", `data-sign="/console/requests/`+whole.ApprovalID)
}

func TestOneFieldDoesNotPassForTwo(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir()})
	d.hold(`{"memo\namount": "x\"\n\"5", "note   to": ""}`)
	d.shows(d.clerk, "", ">memo↵amount<", ">note␣␣␣to<")
}

func TestARecordShowsItsReasonWhole(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir()})
	held := d.hold("{}")
	d.sign(d.clerk, "requests/"+held.ApprovalID, choice{Verdict: intent.Reject, Reason: strings.Repeat("word ", 90) + "end"})
	d.shows(d.clerk, fmt.Sprint("records/", held.Record+1), "word end</bdi>")
}

func TestAFormSentTooLateSaysSo(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir()})
	if w := d.ask("", "POST /console/agents/freeze", "agent=bot", "Accept", "text/html"); !strings.Contains(w.Body.String(), "was not done") {
		t.Errorf("got %s", w.Body)
	}
}

func TestChangesWithNoEvidenceSayWhatTheyDo(t *testing.T) {
	d := newDesk(t, core.Config{Data: t.TempDir(), Governed: true})
	maker := d.maker()
	propose := func(kind intent.ChangeKind, content string) string {
		c, err := maker.Propose(t.Context(), intent.Proposal{Kind: kind, Reason: "It is needed.", Content: []byte(content)})
		testkit.Must(t, err)
		return "changes/" + c.ID
	}
	const connector = `{"action":"pay","policy":"credit","url":"https://%s.test/"}`
	d.sign(d.admin, propose(intent.Connector, fmt.Sprintf(connector, "old")), choice{Verdict: intent.Approve})
	d.shows(d.admin, propose(intent.Connector, fmt.Sprintf(connector, "new")), `changed">https://old.test/`, `changed">https://new.test/`)
	d.shows(d.admin, propose(intent.Person, `{"person":"finance","sha256":"`+strings.Repeat("a", 64)+`"}`), "beside any that they have", "an API key")

	d.sign(d.admin, propose(intent.GuardPolicy, `{"agent":"*","mode":"observe"}`), choice{Verdict: intent.Approve})
	d.shows(d.admin, "agents", "Observing")
}

func TestTheApproverSeesWhoItIsForAndWhy(t *testing.T) {
	d := deskUnder(t, core.Config{Data: t.TempDir()}, `{hold: [{id: big, when: {amount: {gt: 100}}, approver: finance, sameSession: true}],
  budgets: {spend: {sum: amount, limit: 150, per: day, by: user, over: hold}}}`)
	in := intent.Intent{Tool: "pay", User: "ann", Session: "s1", Context: []byte(`{"plan":"trial"}`), Args: []byte(`{"amount":180}`)}
	held, err := (gate.Gate{Judge: d.engine}).Guard(t.Context(), in)
	testkit.Must(t, err)
	record := fmt.Sprint("records/", held.Record)
	for _, path := range []string{"", record} {
		d.shows(d.clerk, path, "Who it is for", "ann", "trial", "amount 180 is above 100", "go over budget spend", "Only the session that asked")
	}
	for filter, listed := range map[string]bool{"user=ann": true, "user=bo": false, "session=s1": true, "user=ann&session=s2": false} {
		if strings.Contains(d.get(d.clerk, "activity?"+filter), record+`"`) != listed {
			t.Errorf("%s: listed must be %v", filter, listed)
		}
	}
	d.shows(d.clerk, "agents", "a balance for each user, so there is no one balance")

	d = newDesk(t, core.Config{Data: t.TempDir()})
	d.hold("{}")
	d.shows(d.clerk, "", "Any session of this agent may use the approval")
}

// maker adds a second admin, and returns the store as they see it.
func (d *desk) maker() *core.Core {
	issued, err := d.engine.AddKey(d.Context(), intent.Identity{Name: "maker", Holder: intent.Human, Roles: []string{"admin"}})
	testkit.Must(d, err)
	maker, err := d.engine.WithKey(d.Context(), issued.APIKey, identity.ReadOwn)
	testkit.Must(d, err)
	return maker
}
