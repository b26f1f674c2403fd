package guard_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/testkit"
)

func lint(t *testing.T, text string) string {
	t.Helper()
	root, err := doc.ReadOwn("p.yaml", strings.NewReader(text), intent.Limits{}.OrDefault())
	testkit.Must(t, err)
	return doc.Problems(load(t, text).Lint("p.yaml", root, func() ([]string, bool) { return []string{"finance"}, true })).Error()
}

func TestLintTellsASlipFromAnotherTool(t *testing.T) {
	for want, pairs := range map[bool]string{
		true: `order.refund order.refnud  order.refund order.refun  order.refund oder.refund  order.refund order_refund
			order.refund order.refunds  order.refund ordr.*  order.* ordr.*  Bash Bahs  WebFetch WebFecth  get_order gte_order
			wire_transfer wire_tarnsfre  mail.send mail.sned  mail.send mail.sennd  sendMail send_mail`,
		false: `get_order set_order  get_order put_order  mail.read mail.send  file.lock file.unlock  api_v1 api_v2  encrypt decrypt
			user.enable user.disable  get_user get_users  plan.change plan.charge  git.pull git.push  data.import data.export
			order.refund order.*  order.refund order.refuse  Edit Exit  cp mv  key.remove key.revoke  db.start db.restart  s3.get s4.get`,
	} {
		names := strings.Fields(pairs)
		for i := 0; i < len(names); i += 2 {
			got := lint(t, fmt.Sprintf(`{allow: [{tool: %q, when: {a: 1}}], hold: [{tool: %q, when: {a: 2}}]}`, names[i], names[i+1]))
			if strings.Contains(got, fmt.Sprintf("did you mean %q", names[i])) != want || !want && got != "" {
				t.Errorf("%s beside %s: %q", names[i+1], names[i], got)
			}
		}
	}
}

func TestLint(t *testing.T) {
	const known, sh = `tools: {order.refund: {}}, `, `tools: {Bash: {shell: command}, Read: {paths: file}}, `
	const slip, beaten = `did you mean "order.refund"?`, "never allows a call"
	for policy, want := range map[string]string{
		known + `allow: [{tool: "order.*"}], block: [{tool: order.refnud}]`: `p.yaml:1:72: block[0]: "order.refnud" is named nowhere else`,
		known + `allow: [{tool: t, after: order.refnud}]`:                   slip,
		known + `hold: [{after: {tool: [order.refnud]}}]`:                   slip,
		known + `remember: {r: {from: order.refnud, key: args.id}}`:         slip,
		known + `budgets: {b: {tool: order.refnud, limit: 1, per: day}}`:    slip,
		known + `allow: [{tool: order.refnud}]`:                             "",
		`tools: {a.zork: {}, a.zorp: {}}, hold: [{tool: a.zorp}]`:           "",
		`hold: [{tool: [a.zork, a.zorp]}]`:                                  "",

		`allow: [{tool: pay, when: {n: {lt: 5}}}], hold: [{id: all, tool: "p*"}]`:                           "hold rule all matches whenever it does",
		`allow: [{tool: [a, b]}], hold: [{tool: a}], block: [{tool: b}]`:                                    beaten,
		`allow: [{tool: a, when: {n: {gt: 9}, m: 1}}], hold: [{when: {n: {gte: 5}}}]`:                       beaten,
		`allow: [{tool: a, context: {plan: {in: [x, y]}}}], hold: [{context: {plan: {ne: z}}}]`:             beaten,
		`allow: [{tool: a, when: args.n > 1}], block: [{when: args.n > 1}]`:                                 beaten,
		`allow: [{tool: deploy.run}], hold: [{escalatesTo: deploy}]`:                                        beaten,
		sh + `allow: [{runs: git push origin}], hold: [{runs: git push}]`:                                   beaten,
		sh + `allow: [{touches: "a/b/**"}], block: [{touches: "a/**"}]`:                                     beaten,
		sh + `allow: [{runs: git}], hold: [{runs: git push}]`:                                               "",
		`allow: [{tool: [a, b]}], hold: [{tool: a}]`:                                                        "",
		`allow: [{tool: "a*"}], hold: [{tool: "ab*"}]`:                                                      "",
		`allow: [{tool: a}], redact: [{tool: a}], hold: [{tool: a, origin: system}, {carrying: secret}]`:    "",
		`allow: [{tool: a, when: {n: {gte: 5}}}], hold: [{when: {n: {gt: 5}}}]`:                             "",
		`allow: [{tool: a, when: [{n: 1}, {n: 2}]}], hold: [{when: {n: 1}}]`:                                "",
		`allow: [{tool: a, when: {n: {lte: 100}}}], hold: [{when: {n: {gt: 50}}}, {when: {m: {lte: 100}}}]`: "",

		`hold: [{tool: a, approver: Finance}]`:                            `p.yaml:1:29: hold[0]: nobody holds the role "Finance", so nobody could approve; did you mean "finance"?`,
		`budgets: {b: {limit: 1, per: day, over: hold, approver: legal}}`: "bridle keys add",
		`hold: [{tool: a, approver: finance}]`:                            "",
	} {
		if got := lint(t, "{"+policy+"}"); !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "\n") {
			t.Errorf("%s: got %q, want %q", policy, got, want)
		}
	}
}
