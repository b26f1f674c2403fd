package task_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/bridle/bridle/task"
)

func TestASessionHasOneBudgetAndOneTrace(t *testing.T) {
	for calls, want := range map[string]string{"3": "completed 1", "2": "blocked 1 budget_exceeded"} {
		r := open(t, config(t, script(bad, good)+"budgets: {per_run: {max_model_calls: "+calls+"}}"))
		result, err := task.Do(t.Context(), r, "basket", func(s *task.Session) (picks []pick, _ error) {
			for range 2 {
				p, _ := task.Generate[pick](t.Context(), s, "Pick.", private) // A spent budget ends the run even so.
				picks = append(picks, p)
			}
			return picks, nil
		})
		expect(t, result, err, want)
		if trace := task.RenderTrace(result.Trace); strings.Count(trace, "run.start") != 1 || strings.Count(trace, "input.before") != 2 {
			t.Error(trace)
		}
		if err == nil && (len(result.Value) != 2 || result.Value[1].Qty != 1 || result.Usage.OutputTokens != 30) {
			t.Errorf("got %+v", result)
		}
	}
}

func TestValidateChecksAValueFromElsewhere(t *testing.T) {
	r := open(t, config(t, script(`{fail: the model was asked}`)))
	result, err := task.Do(t.Context(), r, "basket", func(s *task.Session) (pick, error) {
		for want, value := range map[string]any{
			"five at most":                               pick{private, 9},
			"item: is required":                          map[string]int{"qty": 1},
			"the answer holds no valid JSON":             private,
			"qty: a key is repeated; give each key once": json.RawMessage(`{"item":"","qty":9,"qty":1}`),
		} {
			got, err := task.Validate[pick](t.Context(), s, value)
			if failed, ok := errors.AsType[*task.ValidationFailed](err); !ok || failed.Problem != want || got != (pick{}) {
				t.Errorf("got %v and %v, want %s", got, err, want)
			}
		}
		return task.Validate[pick](t.Context(), s, "```json\n{\"item\":\"pen\",\"qty\":2}\n```")
	})
	if expect(t, result, err, "completed 0"); result.Value != (pick{"pen", 2}) {
		t.Error(result.Value)
	}
}

func TestASessionEndsAsItsErrorSays(t *testing.T) {
	r := open(t, config(t, script(bad)+"validation: {on_failure: escalate}"))
	result, err := task.Do(t.Context(), r, "basket", func(s *task.Session) (pick, error) {
		return task.Generate[pick](t.Context(), s, "Pick.", private)
	})
	expect(t, result, err, "escalated 1 validation_failed: five at most")
	if _, ok := errors.AsType[*task.ValidationFailed](err); !ok || result.ApprovalID == "" {
		t.Errorf("got %#v, %+v", err, result)
	}
	result, err = task.Get[pick](t.Context(), r, result.ID)
	expect(t, result, err, "escalated 1 validation_failed")

	own, leaked := errors.New("no stock"), new(task.Session)
	result, err = task.Do(t.Context(), r, "basket", func(s *task.Session) (pick, error) {
		leaked = s
		return pick{Qty: 1}, own
	})
	if expect(t, result, err, "failed 0 session_error"); !errors.Is(err, own) {
		t.Error(err)
	}
	if _, err := task.Generate[pick](t.Context(), leaked, "Pick.", ""); err == nil || !strings.Contains(err.Error(), "has ended") {
		t.Errorf("a step after the end gave %v", err)
	}
}
