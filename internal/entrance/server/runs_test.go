package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/tasks/run"
	"github.com/bridle/bridle/internal/tasks/spec"
	"github.com/bridle/bridle/internal/testkit"
)

const (
	cafe     = `{"currency":"EUR","text":"Harbour Café"}`
	hotel    = `{"currency":"EUR","text":"STN HTL"}`
	hotelFee = `{"merchant":"STN HTL","netCents":9000,"taxCents":1800,"totalCents":10800}`
)

// taskDesk serves the example's tasks. Read its log once it has halted.
func taskDesk(t *testing.T) (*desk, *bytes.Buffer) {
	loaded, err := spec.Load(spec.Config{Path: "../../../examples/expenses/harness.yaml", Env: "offline"})
	testkit.Must(t, err)
	runner, log := &run.Runner{Spec: loaded}, new(bytes.Buffer)
	d := enrolled(t, core.Config{Governed: true, Data: t.TempDir(), CheckCorrection: runner.CheckCorrection})
	d.start(Config{Core: d.Core, Runner: runner, MaxQueue: 2, Log: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))}, nil)
	return d, log
}

func TestRunsAndValidate(t *testing.T) {
	d, log := taskDesk(t)
	start := func(input string) string { return `{"task":"expense","input":` + input + `}` }
	check := func(output string) string { return `{"task":"expense","input":` + hotel + `,"output":` + output + `}` }
	d.expect("bot", "POST /runs", start(cafe), 200, `"status":"completed","output":{"merchant":"Harbour Café","netCents":1500`)
	d.expect("bot", "POST /runs", start(hotel), 200, `"status":"escalated","error":{"code":"validation_failed"`)
	d.expect("bot", "POST /runs", start(`{"currency":"`+testkit.Token()+`","text":"Harbour"}`), 400, `currency: must be one of`)
	d.expect("bot", "POST /runs", start(`{"text":"Harbour","text":""}`), 400, `repeated`)
	d.expect("bot", "POST /runs", `{"task":"expense"}`, 400, `input is missing`)
	d.expect("bot", "POST /runs", `{"task":"expens","input":1}`, 400, `did you mean`)
	d.expect("clerk", "POST /runs", start(cafe), 403, `agent's key`)
	d.expect("bot", "GET /runs/run_0", ``, 404, `no such run`)

	d.expect("bot", "POST /validate", check(hotelFee), 200, `"valid":true,"output":`+hotelFee)
	d.expect("bot", "POST /validate", check(strings.Replace(hotelFee, "9000", "1", 1)), 200, `"valid":false,"problem":"net and tax must add up to the total"`)
	d.expect("bot", "POST /validate", check(`null`), 200, `"valid":false,"problem":"(root): must be of type object"`)
	d.expect("bot", "POST /validate", `{"task":"expense","output":`+hotelFee+`}`, 200, `couldn't be checked`)
	d.expect("bot", "POST /validate", `{"task":"expense"}`, 400, `output is missing`)

	testkit.Must(t, d.Core.Freeze(t.Context(), "bot", ""))
	d.expect("bot", "POST /runs", start(cafe), 200, `"status":"blocked","error":{"code":"agent_frozen"`)
	d.expect("other", "POST /runs", start(cafe), 200, `"completed"`)
	d.halt()
	if text := log.String(); !strings.Contains(text, "POST /runs") || strings.Contains(text, "Harbour") || strings.Contains(text, "STN") || strings.Contains(text, testkit.Token()) {
		t.Error(text)
	}
	newDesk(t).expect("bot", "POST /runs", start(cafe), 404, `--spec`)
}

func TestTheClientRunsAndCorrects(t *testing.T) {
	d, _ := taskDesk(t)
	ctx, bot, clerk := t.Context(), d.client("bot"), d.client("clerk")
	fails := func(err error, code string) {
		t.Helper()
		if refused, ok := errors.AsType[*intent.Error](err); !ok || refused.Code != code {
			t.Errorf("got %v, want %s", err, code)
		}
	}
	done, err := bot.RunTask(ctx, "expense", json.RawMessage(cafe))
	testkit.Must(t, err)
	if again, err := bot.Run(ctx, done.ID); err != nil || done.Repairs != 1 || !bytes.Equal(again.Output, done.Output) {
		t.Errorf("got %+v, then %+v and %v", done, again, err)
	}
	_, err = d.client("other").Run(ctx, done.ID)
	fails(err, intent.CodeNotFound)

	waiting, err := bot.RunTask(ctx, "expense", json.RawMessage(hotel))
	fails(err, intent.CodeValidationFailed)
	shown, err := clerk.Approval(ctx, waiting.ApprovalID)
	testkit.Must(t, err)
	if v, err := bot.Validate(ctx, "expense", nil, done.Output); err != nil || v.Valid || v.Output != nil {
		t.Errorf("got %+v and %v", v, err)
	}
	_, err = clerk.Correct(ctx, shown, done.Output, "", d.signer)
	fails(err, intent.CodeConflict)
	_, err = clerk.Correct(ctx, shown, json.RawMessage(" "+hotelFee+"\n"), "As printed.", d.signer)
	testkit.Must(t, err)
	if ended, err := bot.Run(ctx, waiting.ID); err != nil || string(ended.Output) != hotelFee {
		t.Errorf("got %+v and %v", ended, err)
	}
}
