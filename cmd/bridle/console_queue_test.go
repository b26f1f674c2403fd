package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bridle/bridle/client"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
	"github.com/bridle/bridle/internal/testkit/browser"
)

const queuePolicy = `{"name": "shop", "version": "%d", "agent": "*", "allow": [{"tool": "*"}],
	"hold": [{"id": "large", "tool": "refund", "when": {"amount": {"gt": %d}}, "approver": "finance"},
		{"id": "wires", "tool": "wire", "approver": "finance", "expires": "10m"}, {"tool": "flash", "expires": "1s"}],
	"budgets": {"spend": {"tool": "wire", "sum": "amount", "limit": 2000000, "per": "day"}}}`

var queueSpec = map[string]string{
	"harness.yaml": `{apiVersion: bridle/v1, kind: Harness, metadata: {name: shop-support},
  models: {provider: scripted, default: script, replies: [{output: {merchant: Station, paid: true, lines: [{cents: 1}, {cents: 2}]}}]},
  tasks: {invoice: {prompt: invoice@1, input: str, output: Invoice}},
  validation: {max_repairs: 0, on_failure: escalate, approver: finance,
    rules: [{id: printed, when: "!input.contains(output.merchant)", message: copy the merchant's name}]}}`,
	"prompts/invoice@1.md": "Read this invoice.",
	"schemas/Invoice.json": `{"type": "object", "required": ["merchant", "paid", "lines"], "properties": {
		"merchant": {"type": "string", "description": "As it is printed"}, "paid": {"type": "boolean"}, "memo": {"type": "string"},
		"lines": {"type": "array", "items": {"type": "object", "required": ["cents"], "properties": {"cents": {"type": "integer"}}}}}}`,
}

// A counter is where a clerk answers requests. The browser uses one server, and everyone else another on the same store.
type counter struct {
	*testing.T
	*browser.Tab
	store        []string
	url, sshKey  string
	maker, agent *client.Client
}

func openCounter(t *testing.T, store ...string) *counter {
	c := &counter{T: t, store: store}
	spec := filepath.Join(testkit.Folder(t, queueSpec), "harness.yaml")
	serve := func() string {
		greeting, _ := start[struct{ URL string }](t, append([]string{"serve", "--json", "--log-level=warn", "--listen", "127.0.0.1:0",
			"--spec", spec}, store...)...)
		return strings.Replace(greeting.URL, "127.0.0.1", "localhost", 1)
	}
	c.url = serve()
	other := serve()
	c.sshKey, _ = testkit.SSHKey(t)
	c.maker = connect(t, other, addKey(t, store, "maker", "--human", "--role", "admin"))
	addKey(t, store, "checker", "--human", "--role", "admin", "--ssh-key", c.sshKey+".pub")
	addKey(t, store, "clerk", "--human", "--role", "finance")
	c.agent = connect(t, other, addKey(t, store, "shop-support", "--agent"))
	c.setLimit(1, 1000)
	return c
}

func (c *counter) bridle(args ...string) string { return run(c.T, append(args, c.store...)...) }

func (c *counter) setLimit(version, limit int) {
	change, err := c.maker.Propose(c.Context(), intent.Proposal{
		Kind: intent.GuardPolicy, Reason: "A new limit.", Content: fmt.Appendf(nil, queuePolicy, version, limit),
	})
	testkit.Must(c, err)
	c.bridle("policy", "approve", change.ID, "--ssh-key", c.sshKey)
}

func (c *counter) link() string {
	var made struct{ Link string }
	testkit.Must(c, json.Unmarshal([]byte(c.bridle("keys", "link", "clerk", "--json", "--url", c.url)), &made))
	return made.Link
}

func refundOf(order, amount int) intent.Intent {
	return intent.Intent{
		Tool: "refund", User: fmt.Sprint("customer-", order%7), Session: fmt.Sprint("case-", order),
		Args: fmt.Appendf(nil, `{"order":%d,"amount":%d.25,"currency":"EUR"}`, order, amount),
	}
}

func (c *counter) hold(in intent.Intent) string {
	return expect(c.T, c.agent, in, intent.Hold).ApprovalID
}

func (c *counter) open(id string) { c.Go(c.url + "/console/?request=" + id) }

// poll spares the wait for the page's own.
func (c *counter) poll() {
	browser.Eval[bool](c.Tab, `import("/console/assets/live.js").then(live => live.refresh()).then(() => true)`)
}

func (c *counter) inView() string {
	return browser.Eval[string](c.Tab, `document.querySelector("#request").dataset.request`)
}

func (c *counter) must(what, expression string) {
	c.Helper()
	if !browser.Eval[bool](c.Tab, "Boolean("+expression+")") {
		c.Errorf("%s; the page shows:\n%s", what, c.Text())
	}
}

// middle returns that of an element, once it has been scrolled to.
func (c *counter) middle(selector string) [2]float64 {
	return browser.Eval[[2]float64](c.Tab, fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%q))`, selector))
}

func (c *counter) tap(at [2]float64) { c.Do(chromedp.MouseClickXY(at[0], at[1])) }

const (
	approveButton = "form[data-verdict=approve] button"
	steady        = `document.documentElement.classList.contains("steady")`
)

func TestTheQueueInABrowser(t *testing.T) {
	t.Run("SQLite", func(t *testing.T) { testTheQueue(openCounter(t, "--data", t.TempDir()), true) })
	t.Run("PostgreSQL", func(t *testing.T) {
		testTheQueue(openCounter(t, "--database", testkit.Postgres(t), "--key-file", filepath.Join(t.TempDir(), "key")), false)
	})
}

// Without looks, testTheQueue leaves out what no store changes: slips of the finger, a hung answer, and the layout.
func testTheQueue(c *counter, looks bool) {
	c.Tab = browser.Open(c.T)
	c.AddAuthenticator()
	c.Go(c.link())
	c.See("approve as clerk")
	c.Press("Create a passkey")
	c.See("Nothing is waiting")
	var ids []string
	for i := range 52 {
		ids = append(ids, c.hold(refundOf(480100+i, 1200+37*i)))
	}
	c.findWhatIsUrgent(ids)
	c.answerTogether()
	c.stopHalfway(ids[10:13])
	if looks {
		c.tapTwice(ids[2])
		c.hang(ids[4])
	}
	c.changeUnderAnOpenForm(ids[3])
	run := c.correctByForm()
	c.hold(intent.Intent{Tool: "flash"})
	c.overdraw()
	c.decideFromTheCard()
	c.overtake(ids[5])
	c.Go(c.url + "/console/?show=expired")
	c.See("It ran out of time")
	if !looks {
		return
	}
	for _, page := range [][2]string{
		{"queue", ""}, {"queue-everyone", "?show=everyone&request=" + ids[5]}, {"queue-review", "review?request=" + strings.Join(ids[5:8], "&request=")},
		{"queue-request", "requests/" + c.hold(refundOf(777001, 125000))}, {"queue-run", "requests/" + run},
	} {
		c.Go(c.url + "/console/" + page[1])
		if page[0] == "queue-run" {
			c.Press("Correct…")
		}
		c.Look(page[0])
		c.Accessible(page[0])
	}
}

func (c *counter) findWhatIsUrgent(ids []string) {
	c.poll()
	c.See("Approve")
	urgent := c.hold(intent.Intent{Tool: "wire", Args: []byte(`{"amount":1250000,"to":"Harbour Packaging"}`)})
	c.poll()
	c.Until(`document.querySelector("#rows li").matches(".urgent") && document.querySelector(".urgent").innerText.includes("minutes left")`)
	if c.inView() != ids[0] {
		c.Error("a new request took the place of the one in view")
	}
	for _, step := range [][2]string{{"k", urgent}, {"jj", ids[1]}, {kb.ArrowUp, ids[0]}} {
		c.Type(step[0])
		c.Until(`document.querySelector("#pane:not([inert]) #request")?.dataset.request === "` + step[1] + `"`)
		c.must("the focus left the list", `document.activeElement.closest("#rows")`)
	}
	c.Type("/")
	browser.Eval[bool](c.Tab, `document.activeElement.select(); true`) // The driver types the slash whatever the page says.
	c.Type("harbour" + kb.Enter)
	c.Until(`location.search.includes("harbour") && document.querySelectorAll("#rows li").length === 1`)
	c.See("1,250,000")
}

// answerTogether empties the last page.
func (c *counter) answerTogether() {
	c.Go(c.url + "/console/?skip=50")
	c.Press("Skip to the request")
	c.must("skipping leads elsewhere", `document.activeElement.id === "request"`)
	c.tap(c.middle("#all"))
	c.Press("Answer 3 together")
	c.See("3 ticked")
	c.Press("Approve ticked")
	c.See("3 of 3 approved")
	c.See("Approved by clerk")
	for i := 49; i < 52; i++ {
		released := expect(c.T, c.agent, refundOf(480100+i, 1200+37*i), intent.Allow)
		receipt := save(c.T, []byte(c.bridle("audit", "receipt", fmt.Sprint(released.Record))))
		if out := run(c.T, "audit", "verify", receipt, "--key", strings.TrimSpace(c.bridle("audit", "key"))); !strings.Contains(out, "(by clerk)") {
			c.Errorf("the receipt lacks the clerk's signature:\n%s", out)
		}
	}
	c.Go(c.url + "/console/?skip=50")
	c.must("an emptied page hides what waits", `document.querySelectorAll("#rows li").length === 50`)
}

// stopHalfway declines the second of three prompts, and then rejects what is left but for one that is unticked.
func (c *counter) stopHalfway(ids []string) {
	c.Go(c.url + "/console/review?request=" + strings.Join(ids, "&request="))
	browser.Eval[bool](c.Tab, `window.inView = []; const get = navigator.credentials.get.bind(navigator.credentials);
		navigator.credentials.get = options => inView.push(document.querySelector(".signing").dataset.request) === 2
			? Promise.reject(new DOMException("", "NotAllowedError")) : get(options); true`)
	c.Press("Approve ticked")
	c.See("1 of 3 approved")
	c.See("Approved by clerk")
	c.tap(c.middle("[data-request=" + ids[1] + "] input"))
	c.Press("Reject…")
	c.Reach("Reason for rejecting")
	c.Type("Not these." + kb.Enter)
	c.See("1 of 1 rejected")
	c.must("a prompt came with another card marked", `inView.join() === "`+strings.Join(ids, ",")+`"`)
	for i, want := range []intent.ApprovalStatus{intent.Approved, intent.Pending, intent.Rejected} {
		if a, err := c.agent.Approval(c.Context(), ids[i]); a.Status != want {
			c.Errorf("request %d is %s, %v", i, a.Status, err)
		}
	}
}

func (c *counter) tapTwice(id string) {
	c.Go(c.url + "/console/requests/" + id)
	browser.Eval[bool](c.Tab, `addEventListener("submit", () => window.submitted = true, true); true`)
	for _, width := range []int64{360, 1280} {
		c.Do(chromedp.EmulateViewport(width, 800))
		c.tap(c.middle(".choice summary"))
		c.See("Reason for rejecting")
		// Approve is to take no tap as it comes back, and is to be elsewhere even if the second tap is slow.
		browser.Eval[bool](c.Tab, `document.querySelector(".choice").ontoggle = () =>
			window.takes = getComputedStyle(document.querySelector("`+approveButton+`")).pointerEvents; !(window.takes = "")`)
		c.Until(steady)
		cancel := c.middle(".choice summary")
		c.tap(cancel)
		c.Until("window.takes")
		c.must("Approve takes a tap as it appears", `window.takes === "none"`)
		c.Until(steady)
		c.tap(cancel)
		c.must("a second tap on Cancel approved", "!window.submitted")
		browser.Eval[bool](c.Tab, `document.querySelector(".choice").open = false`)
	}
	c.Until(steady)
	c.tap(c.middle(approveButton))
	c.See("Approved by clerk")
}

func (c *counter) changeUnderAnOpenForm(id string) {
	c.open(id)
	c.Type("o")
	c.Press("Reject…")
	c.Reach("Reason for rejecting")
	c.Type("just a ")
	c.bridle("freeze", "shop-support")
	c.poll()
	c.Until(`document.querySelector("#request").innerText.includes("shop-support is frozen")`)
	c.Type("duplicate")
	c.must("an update lost the reason or the focus", `document.querySelector("[name=reason]").value === "just a duplicate"`)
	c.Type(kb.Enter)
	c.See("Rejected by clerk: just a duplicate")
	if c.inView() != id {
		c.Error("an answer brought another request into view")
	}

	c.Go(c.url + "/console/?show=signed")
	c.See("Agent frozen")
	c.must("a frozen call is promised a release", `!document.body.innerText.includes("It is released once")`)
	c.bridle("unfreeze", "shop-support")
	c.poll()
	c.See("It is released once")
}

// hang has the answer go unanswered, and then get the empty 502 of a proxy whose server has gone.
func (c *counter) hang(id string) {
	c.Go(c.url + "/console/requests/" + id)
	for _, answer := range []string{
		`new Promise((_, fail) => { signal.onabort = () => fail(signal.reason); expire(signal) })`, `new Response(null, {status: 502})`,
	} {
		browser.Eval[bool](c.Tab, `window.direct ??= fetch; document.querySelector("[role=alert]").textContent = "";
			AbortSignal.timeout = () => (timer => Object.assign(timer.signal, {timer}))(new AbortController());
			window.expire = signal => signal.timer.abort(new DOMException("", "TimeoutError"));
			window.fetch = async (path, {signal, ...rest}) => path.endsWith("/answer") ? `+answer+` : direct(path, rest); true`)
		c.Press("Approve")
		c.See("The server did not answer")
	}
}

// correctByForm returns a run that still waits.
func (c *counter) correctByForm() string {
	escalate := func() intent.Run {
		run, err := c.agent.RunTask(c.Context(), "invoice", []byte(`"The \"Harbour\" Hotel, 108.00"`))
		if run.Status != intent.RunEscalated {
			c.Fatalf("the run is %s, %v", run.Status, err)
		}
		return run
	}
	escalated := escalate()
	c.Go(c.url + "/console/requests/" + escalated.ApprovalID)
	c.See("“Accept as it is” overrides the rule that failed")
	c.Press("Correct…")
	c.Press("Send the correction")
	c.See("The correction is not valid")
	c.Press("Remove")
	c.Type(kb.Enter) // The focus is on adding an item, and then in it.
	c.Type("9007199254740993")
	browser.Eval[bool](c.Tab, `document.querySelector("[data-key*=merchant] textarea").value = 'The "Harbour" Hotel';
		document.querySelector("[data-key*=paid] select").value = "false"; true`)
	c.Type(kb.Enter)
	c.See("The answer that was approved")
	const want = `{"merchant":"The \"Harbour\" Hotel","paid":false,"lines":[{"cents":2},{"cents":9007199254740993}]}`
	if ended, err := c.agent.Run(c.Context(), escalated.ID); err != nil || string(ended.Output) != want {
		c.Errorf("the run gives %s, %v", ended.Output, err)
	}
	return escalate().ApprovalID
}

// overdraw has two wires approved, of which the budget has room for one.
func (c *counter) overdraw() {
	wires := []intent.Intent{{Tool: "wire", Args: []byte(`{"amount":1100000}`)}, {Tool: "wire", Args: []byte(`{"amount":1200000}`)}}
	for _, wire := range wires {
		c.Go(c.url + "/console/requests/" + c.hold(wire))
		c.Press("Approve")
		c.See("It is released once")
	}
	expect(c.T, c.agent, wires[0], intent.Allow)
	c.poll()
	c.See("A budget blocks the call for now")
	c.must("a call over budget is promised a release", `!document.body.innerText.includes("It is released once")`)
}

func (c *counter) decideFromTheCard() {
	_, err := chromedp.Call(c.Ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
	testkit.Must(c, err)
	c.open(c.hold(refundOf(480151, 1200+37*51)))
	for _, text := range []string{
		"amount 3,087.25 is above 1,000", "480151", "for customer-0", "The same call was released", "Just before, in this session",
		"Still needs 1 from finance: clerk", "GMT+9",
	} {
		c.Until(fmt.Sprintf(`document.querySelector("#request").innerText.includes(%q)`, text))
	}
}

// overtake has the policy let a call run while its card has the focus on Approve.
func (c *counter) overtake(id string) {
	c.open(id)
	c.Type("o")
	c.Reach("Approve")
	c.setLimit(2, 1400)
	c.poll()
	c.Until(`document.querySelector("#request").innerText.includes("no longer needs approval")`)
	c.must("the card takes an answer", `!document.querySelector("#request [data-sign]") && document.activeElement.id === "request"`)
	expect(c.T, c.agent, refundOf(480105, 1200+37*5), intent.Allow)
	c.poll()
	c.See("Released without approval")
	if out := c.bridle("approvals", "show", id); !strings.Contains(out, "came to need no approval") {
		c.Errorf("the command line says:\n%s", out)
	}
}

func TestTheConsoleInFirefox(t *testing.T) {
	f := browser.OpenFirefox(t)
	c := openCounter(t, "--data", t.TempDir())
	yes, no := refundOf(1, 2000), refundOf(2, 3000)
	c.hold(yes)
	c.hold(no)
	f.AddAuthenticator()
	f.Go(c.link())
	f.See("approve as clerk")
	f.Press("Create a passkey")
	f.See("amount 2,000.25 is above 1,000")
	f.Until(steady)
	f.Click(approveButton)
	f.See("Approved by clerk")
	expect(t, c.agent, yes, intent.Allow)
	f.Type("j")
	f.See("amount 3,000.25 is above 1,000")
	f.Press("Reject…")
	f.Reach("Reason for rejecting")
	f.Type("Not ours.\n")
	f.See("Rejected by clerk: Not ours.")
	expect(t, c.agent, no, intent.Block)
}
