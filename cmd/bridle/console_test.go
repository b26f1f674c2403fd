package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
	"github.com/bridle/bridle/internal/testkit/browser"
)

const consolePolicy = `{"name": "shop", "version": "%d", "agent": "*", "provenance": "balanced",
	"tools": {"pay": {"reversible": false, "targets": ["account"]}},
	"allow": [{"tool": ["pay", "read"]}],
	"hold": [{"id": "large", "tool": "pay", "when": {"amount": {"gt": %d}}, "approver": "finance"}],
	"budgets": {"spend": {"tool": "pay", "sum": "amount", "limit": 5000, "per": "day"}}}`

// An office is a governed server, and two admins' browsers. The checker is in finance too.
type office struct {
	*testing.T
	store           []string
	url, console    string
	maker, checker  *browser.Tab
	proposer, agent *client.Client
}

// start runs a command that stays up, and reads its first line of JSON.
func start[T any](t *testing.T, args ...string) (greeting T, _ *exec.Cmd) {
	cmd := exec.CommandContext(t.Context(), "bridle", args...)
	cmd.Stderr = t.Output()
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.StdoutPipe()
	testkit.Must(t, err)
	testkit.Must(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	testkit.Must(t, json.NewDecoder(bufio.NewReader(out)).Decode(&greeting))
	return greeting, cmd
}

func TestTheConsoleInABrowser(t *testing.T) {
	o := &office{T: t, maker: browser.Open(t), checker: browser.Open(t), store: []string{"--data", t.TempDir()}}
	greeting, _ := start[struct{ URL string }](t, append([]string{"serve", "--json", "--log-level=warn", "--listen", "127.0.0.1:0",
		"--spec", "../../examples/expenses/harness.yaml", "--env", "offline"}, o.store...)...)
	o.url = strings.Replace(greeting.URL, "127.0.0.1", "localhost", 1)
	o.console = o.url + "/console/"
	o.proposer = connect(t, o.url, addKey(t, o.store, "maker", "--human", "--role", "admin"))
	addKey(t, o.store, "checker", "--human", "--role", "admin", "--role", "finance")
	o.enrol(o.maker, "maker")
	o.enrol(o.checker, "checker")
	for _, page := range []string{"changes", "activity", "agents", "nothing"} {
		o.checker.Go(o.console + page)
		o.checker.Look(page + "-empty")
	}
	o.agent = connect(t, o.url, addKey(t, o.store, "bot", "--agent"))
	o.approveAChange(1, 100)
	released := o.approveAHold()
	o.checkTheReceipt(released)
	o.rejectAHostileCall()
	o.correctARun()
	o.approveAChange(2, 500)
	o.freeze()
	o.readTheLog()
	o.refuseAnotherSite()
	o.signOutAndIn(greeting.URL)
}

func (o *office) enrol(b *browser.Tab, name string) {
	var made struct{ Link string }
	testkit.Must(o, json.Unmarshal([]byte(run(o.T, append([]string{"keys", "link", name, "--json", "--url", o.url}, o.store...)...)), &made))
	b.AddAuthenticator()
	b.Go(made.Link)
	b.See("approve as " + name)
	b.Look("enrol")
	b.Press("Create a passkey")
	b.See("Nothing is waiting")
	b.Look("inbox-empty")
	b.Go(made.Link)
	b.See("This link has been used")
}

func (o *office) approveAChange(version, limit int) {
	change, err := o.proposer.Propose(o.Context(), intent.Proposal{
		Kind: intent.GuardPolicy, Reason: "Hold <b>large</b> payments.", Content: fmt.Appendf(nil, consolePolicy, version, limit),
		Tests: []byte(`[{"name": "reading passes", "call": {"tool": "read"}, "expect": "allow"},
			{"name": "400 waits", "call": {"tool": "pay", "args": {"amount": 400}}, "expect": "hold"}]`),
	})
	testkit.Must(o, err)
	o.maker.Go(o.console + "changes/" + change.ID)
	o.maker.See("a different admin must approve it")
	// The page offers its maker no way to approve, and one that is made by hand is refused.
	o.maker.Press("Reject…")
	browser.Eval[string](o.maker, `document.querySelector("[data-sign]").dataset.verdict = "approve"`)
	o.maker.Reach("Reason for rejecting")
	o.maker.Type("mine" + kb.Enter)
	o.maker.See("proposed this change, or asked for the API key that did")

	o.checker.Go(o.console + "changes")
	o.checker.Look("changes")
	o.checker.Press(fmt.Sprint("shop, version ", version))
	o.checker.See("Hold <b>large</b> payments.")
	if version == 2 {
		for _, text := range []string{"hold[0] large", "A made-up call that shows it", `{"account":"AC-77","amount":400}`, "400 waits: expected hold, and got allow"} {
			o.checker.See(text)
		}
	}
	o.checker.Look(fmt.Sprint("change-", version))
	o.checker.Press("Approve")
	o.checker.See("In effect")
}

func (o *office) approveAHold() intent.Decision {
	o.checker.Go(o.console)
	_, err := o.agent.Observe(o.Context(), intent.Event{Kind: intent.Prompt, Text: "Pay 400 to AC-77."})
	testkit.Must(o, err)
	in := intent.Intent{Tool: "pay", Args: []byte(`{"account":"AC-77","amount":400}`)}
	held := expect(o.T, o.agent, in, intent.Hold)
	for _, text := range []string{"AC-77", "amount 400 is above 100", "irreversible +25", `The target in "account" came from the user's prompt`} {
		o.checker.See(text) // with no reload
	}
	o.maker.Go(o.console + "requests/" + held.ApprovalID)
	o.maker.See("You hold no role that can answer this")
	o.maker.Look("request")
	o.checker.Press("Approve")
	o.checker.See("Approved by checker")
	released := expect(o.T, o.agent, in, intent.Allow)
	o.checker.See("Released")
	expect(o.T, o.agent, in, intent.Hold)
	return released
}

func (o *office) checkTheReceipt(d intent.Decision) {
	o.checker.Go(fmt.Sprint(o.console, "records/", d.Record))
	o.checker.Look("record")
	file := save(o.T, []byte(browser.Eval[string](o.checker, `fetch(document.querySelector("[href$=receipt]").href).then(r => r.text())`)))
	key := strings.TrimSpace(run(o.T, append([]string{"audit", "key"}, o.store...)...))
	if out := run(o.T, "audit", "verify", file, "--key", key); !strings.HasPrefix(out, "ok") || strings.Count(out, "(by checker)") != 2 {
		o.Errorf("the receipt should show the checker's two signatures:\n%s", out)
	}
}

func (o *office) rejectAHostileCall() {
	in := intent.Intent{Tool: "pay", Payload: `</bdi><script>document.title = "run"</script>`, Args: []byte(`{"amount": 900, "id": 9007199254740993,
		"account": "<img src=x onerror=\"document.title='run'\">", "file\u200b": "invoice\u202efdp.exe", "lines": [{"sku": "A", "tags": ["x", "y"]}, {"sku": "B", "tags": []}],
		"long": "` + strings.Repeat("w", 300) + `"}`)}
	held := expect(o.T, o.agent, in, intent.Hold)
	o.checker.Go(o.console + "requests/" + held.ApprovalID)
	for _, text := range []string{`<img src=x onerror=`, `<script>document.title`, `invoice\u202efdp.exe`, `file\u200b`, "9007199254740993"} {
		o.checker.See(text)
	}
	if browser.Eval[bool](o.checker, `document.title === "run" || !!document.querySelector("main :is(img, script)") || /[\u202e\u200b]/.test(document.body.innerHTML)`) {
		o.Error("an agent's text acted on the page")
	}
	o.checker.Press("Reject…")
	o.checker.Reach("Reason for rejecting")
	o.checker.Look("request-hostile")
	o.checker.See("signed, kept for good and shown to the model")
	o.checker.Type("Not our account." + kb.Tab + "It looks like fraud." + kb.Enter)
	o.checker.See("Rejected by checker: Not our account.")
	o.checker.See("Note, for people alone: It looks like fraud.")
	if d := expect(o.T, o.agent, in, intent.Block); !strings.Contains(d.Reasons[0], "Not our account.") {
		o.Errorf("the agent was told %v", d.Reasons)
	}
}

func (o *office) correctARun() {
	escalated, _ := o.agent.RunTask(o.Context(), "expense", []byte(`{"currency": "EUR", "text": "Harbour Hotel, net 90.00, tax 18.00"}`))
	o.checker.Go(o.console)
	o.checker.Look("inbox")
	o.checker.Go(o.console + "requests/" + escalated.ApprovalID)
	o.checker.Press("Correct…")
	o.checker.Press("Write it as JSON instead")
	o.checker.Until(`document.querySelector(".fields").hidden`)
	o.checker.Press("Send the correction")
	o.checker.See("copy the merchant's name")
	o.checker.Until(`document.querySelector("[role=alert]").textContent`) // It is the model's answer still.
	o.checker.Look("request-run")
	browser.Eval[string](o.checker, `(area => area.value = area.value.replace("Station", "Harbour"))(document.querySelector("[name=correction]"))`)
	o.checker.Type(kb.Enter)
	o.checker.Until(`/The answer that was approved.*Harbour Hotel/s.test(document.body.innerText)`)
	if ended, err := o.agent.Run(o.Context(), escalated.ID); err != nil || !strings.Contains(string(ended.Output), "Harbour Hotel") {
		o.Errorf("the run gives %s, %v", ended.Output, err)
	}
	o.checker.Press("trace")
	o.checker.See("merchant-is-printed")
	o.checker.Look("record-run")
}

func (o *office) freeze() {
	o.checker.Press("Agents")
	o.checker.See("400 of 5,000 per day")
	o.checker.Press("Freeze bot")
	o.checker.See("Frozen")
	o.checker.Look("agents")
	// Unfreeze is near where Freeze was, so a run of taps must not land on it.
	const takesTaps = `import("/console/assets/steady.js").then(steady => {
		steady.unsettle();
		return getComputedStyle(document.querySelector(".unfreeze button")).pointerEvents !== "none";
	})`
	if browser.Eval[bool](o.checker, takesTaps) {
		o.Error("Unfreeze takes a tap before the page is steady")
	}
	expect(o.T, o.agent, intent.Intent{Tool: "read"}, intent.Block)
	o.checker.Press("Unfreeze bot")
	o.checker.See("Active")
	expect(o.T, o.agent, intent.Intent{Tool: "read"}, intent.Allow)
}

func (o *office) readTheLog() {
	for range 50 {
		expect(o.T, o.agent, intent.Intent{Tool: "read"}, intent.Allow)
	}
	const rows = `document.querySelectorAll(".records tbody tr").length`
	o.checker.Press("Activity")
	o.checker.Until(rows + ` === 50 && [...document.querySelectorAll(".totals dd")].map(n => n.innerText).join() === "52,0,3,2"`)
	o.checker.Press("Verify every record")
	o.checker.See("records were whole and in order")
	o.checker.Press("Older")
	o.checker.See("Genesis")
	o.checker.Look("activity")
	o.checker.Reach("Show")
	o.checker.Type("Held")
	o.checker.Press("Filter")
	o.checker.Until(rows + " === 3")
}

// refuseAnotherSite posts from another port, to which the browser does send the cookie.
func (o *office) refuseAnotherSite() {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%sagents/freeze"><input name="agent" value="*"><button>Win</button></form>`, o.console)
	}))
	defer site.Close()
	o.checker.Go(strings.Replace(site.URL, "127.0.0.1", "localhost", 1))
	o.checker.Press("Win")
	o.checker.See("cross-origin request")
	expect(o.T, o.agent, intent.Intent{Tool: "read"}, intent.Allow)
}

func (o *office) signOutAndIn(byAddress string) {
	o.checker.Go(o.console)
	o.checker.Press("Sign out")
	o.checker.See("Sign in with a passkey")
	o.checker.Go(byAddress + "/console/agents")
	o.checker.Until(`location.hostname === "localhost"`)
	o.checker.Look("sign-in")
	o.checker.Press("Sign in with a passkey")
	o.checker.See("400 of 5,000 per day")
	run(o.T, append([]string{"keys", "revoke", "checker"}, o.store...)...)
	o.checker.See("Your session has ended")
	o.checker.Press("Sign in with a passkey")
	o.checker.See("This passkey is not enrolled here")
}

func TestTheDemoNeedsNoAuthenticator(t *testing.T) {
	b, temporary := browser.Open(t), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	ready, cmd := start[struct{ Link string }](t, "demo", "--json")
	b.Go(ready.Link)
	b.See("approve as visitor")
	b.Look("demo-enrol")
	b.Press("Try it with a throwaway key")
	b.See("task:invoice")
	b.Type("j")
	b.See("amount 1,240 is above 100")
	b.Look("demo-inbox")
	b.Type("j")
	b.See("came from the text of an untrusted result of mail.read")
	b.Press("Approve")
	b.See("Released")
	b.Press("Changes")
	b.See("widens: yes, 1 flip, 3 tests passed")
	b.Press("shop-support, version 2")
	b.See("What differs")
	b.Look("demo-change")
	b.Press("Approve")
	b.See("In effect")
	b.Press("Activity")
	b.See("Decisions in the last")
	b.Look("demo-activity")
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	testkit.Must(t, cmd.Wait())
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v, %v", left, err)
	}
}
