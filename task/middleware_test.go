package task_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/testkit"
	"github.com/bridle/bridle/task"
)

func always(hook task.Hook, v task.Verdict) task.Middleware {
	return task.Middleware{Name: "m", Hook: hook, Check: func(context.Context, task.Step) (task.Verdict, error) { return v, nil }}
}

func TestMiddlewareAsksForARepair(t *testing.T) {
	stock := task.Middleware{Name: "stock", Hook: task.OutputBefore, Check: func(_ context.Context, s task.Step) (task.Verdict, error) {
		if s.Task == "pick" && strings.Contains(string(s.Input), private) && strings.Contains(string(s.Output), `"qty":9`) {
			return task.Repair("too few\nin stock"), nil
		}
		return task.Verdict{}, nil
	}}
	const request = `^Your previous answer was not accepted: five at most; too few in stock\. Reply again with a corrected answer in the required format\.$`
	r := open(t, config(t, `models: {replies: [`+bad+`], rules: [{matches: '`+request+`', reply: `+good+`}]}`, stock))
	if trace := task.RenderTrace(runPick(t, r, "completed 1").Trace); !strings.Contains(trace, "   6 outcome output.before     middleware[stock] [app] -> retry: too few in stock\n") {
		t.Error(trace)
	}
}

func TestTheMostSevereAnswerStands(t *testing.T) {
	repair, escalate, block := task.Repair("again"), task.Escalate("look"), task.Block("no "+testkit.Token())
	failing := func(fail func() error) task.Middleware {
		return task.Middleware{Name: "m", Hook: task.OutputBefore, Check: func(context.Context, task.Step) (task.Verdict, error) { return task.Verdict{}, fail() }}
	}
	for _, c := range []struct {
		want       string
		middleware []task.Middleware
	}{
		{"blocked 1 validation_failed: again", []task.Middleware{always(task.OutputBefore, repair), always(task.OutputBefore, task.Verdict{})}},
		{"escalated 0 middleware: look", []task.Middleware{always(task.OutputBefore, escalate), always(task.OutputBefore, repair)}},
		{"blocked 0 middleware: no [", []task.Middleware{always(task.OutputBefore, escalate), always(task.OutputBefore, block)}},
		{"blocked 0 middleware: no [", []task.Middleware{always(task.OutputBefore, escalate), always(task.RunEnd, block)}},
		{"blocked 0 middleware: no [", []task.Middleware{always(task.RunStart, block), always(task.RunEnd, escalate)}},
		{"blocked 0 middleware: no [", []task.Middleware{always(task.RunEnd, block)}},
		{"blocked 0 middleware: middleware m asked for a repair", []task.Middleware{always(task.ModelAfter, repair)}},
		{"blocked 0 middleware: middleware m failed", []task.Middleware{failing(func() error { return errors.New(private) })}},
		{"blocked 0 middleware: middleware m failed", []task.Middleware{failing(func() error { panic(private) })}},
	} {
		runPick(t, open(t, config(t, script(good), c.middleware...)), c.want)
	}
	if _, err := task.Open(t.Context(), config(t, script(good), always("output.after", block))); err == nil {
		t.Error("middleware at an unknown hook was taken")
	}
}

func TestAFreezeStopsARunWhereverItIs(t *testing.T) {
	for _, c := range []struct {
		hook  task.Hook
		reply string
		want  string
		used  int64
	}{{task.RunStart, good, "blocked 0", 0}, {task.ModelAfter, bad, "blocked 1", 10}, {task.RunEnd, good, "blocked 0", 10}} {
		var h *core.Core
		settings := config(t, script(c.reply), task.Middleware{Hook: c.hook, Check: func(ctx context.Context, _ task.Step) (task.Verdict, error) {
			return task.Verdict{}, h.Freeze(ctx, "sh*", "")
		}})
		r := open(t, settings)
		h, err := core.Open(t.Context(), core.Config{Data: settings.Data})
		testkit.Must(t, err)
		runPick(t, r, c.want+" agent_frozen")
		var got []byte
		for record, err := range h.Records(t.Context(), audit.Query{Type: audit.Run}) {
			testkit.Must(t, err)
			got = fmt.Append(got, record.Agent, " ", record.Tool, " ", record.Status, " ", record.Code, " ", record.Usage.OutputTokens)
		}
		if want := fmt.Sprint("shop task:pick blocked agent_frozen ", c.used); string(got) != want {
			t.Errorf("frozen at %s: the log has %s, want %s", c.hook, got, want)
		}
		testkit.Must(t, h.Close())
	}
}

func TestARunThatIsNotRecordedGivesNoOutput(t *testing.T) {
	var r *task.Runner
	r, err := task.Open(t.Context(), config(t, script(good), task.Middleware{Hook: task.RunEnd, Check: func(context.Context, task.Step) (task.Verdict, error) {
		return task.Verdict{}, r.Close()
	}}))
	testkit.Must(t, err)
	runPick(t, r, " 0")
}

func TestACancelledRunFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result, err := task.Run[pick](ctx, open(t, config(t, script(good))), "pick", order{})
	expect(t, result, err, "failed 0 cancelled")
}
