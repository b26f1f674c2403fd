package cli

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/entrance/child"
)

// childCmd is what the TypeScript and Python clients start when they have no server.
type childCmd struct{}

func (*childCmd) Run(a *app) error {
	// Ctrl-C is for the parent, which may still have calls to make and outcomes to report. Its exit ends this process.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGPIPE)
	return child.Serve(a.ctx, child.Config{
		In: os.Stdin, Out: os.Stdout, Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Defaults: core.Config{Data: a.Data, Database: a.Database, KeyFile: a.KeyFile, Limits: a.limits()},
	})
}
