package run

import (
	"context"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/call"
)

// For returns a store that records runs as a user's, so that they are erased with that user.
func For(user string, store Store) Store { return usersStore{store, user} }

type usersStore struct {
	Store
	user string
}

func (s usersStore) EndRun(ctx context.Context, end call.RunEnd) (intent.Run, error) {
	end.User = s.user
	return s.Store.EndRun(ctx, end)
}
