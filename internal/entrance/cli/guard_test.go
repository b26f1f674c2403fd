package cli

import (
	"context"
	"errors"
	"strings"
	"testing"

	"golang.org/x/sync/semaphore"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/promise"
	"github.com/bridle/bridle/internal/gate"
	"github.com/bridle/bridle/internal/rules/call"
)

// A forgetful judge loses the results of one tool, and allows every call.
type forgetful struct {
	gate.Judge
	calls int
}

func (*forgetful) SubmitEvent(_ context.Context, e *call.Event) promise.Of[intent.Observation] {
	if e.Tool == "lost" {
		return promise.Kept(intent.Observation{}, errors.New("the disk is full"))
	}
	return promise.Kept(intent.Observation{}, nil)
}

func (f *forgetful) Submit(context.Context, *call.Call) promise.Of[intent.Decision] {
	f.calls++
	return promise.Kept(intent.Decision{Action: intent.Allow}, nil)
}

func TestNoCallIsDecidedAfterAnEventWasLost(t *testing.T) {
	const kept, lost, pay = `{"event":"result","tool":"kept"}`, `{"event":"result","tool":"lost"}`, `{"tool":"pay"}`
	judge, in := new(forgetful), strings.NewReader(strings.Join([]string{kept, pay, lost, kept, pay, pay}, "\n"))
	err := new(guardCmd).submitLines(t.Context(), gate.Gate{Judge: judge}, in, intent.Limits{}.OrDefault(),
		semaphore.NewWeighted(inFlight), make(chan pendingLine, 6))
	if err == nil || !strings.Contains(err.Error(), "line 5 and") || judge.calls != 1 {
		t.Errorf("%d calls were decided, and the error is %v", judge.calls, err)
	}
}
