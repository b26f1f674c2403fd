package scenarios

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/bridle/bridle"
	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/testkit"
)

// The other clients have this test in their own suites, since each has its own kind of concurrency.
func TestConversationsAtOnceKeepTheirUsers(t *testing.T) {
	type booking map[string]string
	s, users := newSite(t), []string{"ann", "bob"}
	h := order{Server: s.url, APIKey: s.apiKeys["agent"]}.open(t.Context(), t)
	var running, talking sync.WaitGroup
	running.Add(len(users))
	lookup := bridle.Wrap(h, bridle.Intent{Tool: "booking.lookup"}, func(_ context.Context, b booking) (booking, error) {
		running.Done()
		running.Wait()
		return booking{"id": b["booking"], "customer": b["booking"]}, nil
	})
	cancel := bridle.Wrap(h, bridle.Intent{Tool: "booking.cancel"}, func(context.Context, booking) (bool, error) { return true, nil })
	for _, user := range users {
		talking.Go(func() {
			ctx := bridle.WithUser(bridle.WithSession(t.Context(), "together"), user)
			if _, err := lookup(ctx, booking{"booking": user}); err != nil {
				t.Error(err)
			}
			for _, owner := range users {
				ran, err := cancel(ctx, booking{"booking": owner})
				if ran != (owner == user) || errors.Is(err, bridle.ErrBlocked) == ran {
					t.Errorf("%s cancels %s's booking: ran is %t, and the error %v", user, owner, ran, err)
				}
			}
		})
	}
	talking.Wait()

	for q, want := range map[*audit.Query][]intent.Action{
		{User: "ann"}:                      {bridle.Allow, bridle.Allow, bridle.Block},
		{User: "bob", Session: "together"}: {bridle.Allow, bridle.Block, bridle.Allow},
		{User: "bob", Session: "another"}:  nil,
	} {
		var got []intent.Action
		for r, err := range s.as(t, "lead").Records(t.Context(), *q) {
			testkit.Must(t, err)
			got = append(got, r.Action)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the records of %s in session %q are %v, and not %v", q.User, q.Session, got, want)
		}
	}
}
