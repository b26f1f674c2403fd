package cli

import (
	"errors"
	"log/slog"
	"net"
	"os"

	"github.com/bridle/bridle/internal/entrance/demo"
)

type demoCmd struct {
	Listen string `default:"127.0.0.1:0" placeholder:"ADDR" help:"Where on loopback to listen. Default: a free port."`
}

func (c *demoCmd) Run(a *app) error {
	at, err := resolve(c.Listen)
	if err != nil {
		return err
	}
	if !at.IP.IsLoopback() {
		return errors.New("the demo listens on loopback alone; give --listen 127.0.0.1:PORT")
	}
	listener, err := net.Listen("tcp", at.String())
	if err != nil {
		return err
	}
	defer listener.Close()
	ctx, stop := a.untilSignal()
	defer stop()
	say := func(key, text, format string) {
		if a.JSON {
			printJSON(a.printer, map[string]string{key: text})
		} else {
			a.line(format, text)
		}
		if a.flush() != nil {
			stop()
		}
	}
	return demo.Run(ctx, demo.Config{
		Listener: listener, Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
		Ready: func(link string) {
			say("link", link, "A scripted agent is at work on a real server, and some of its calls wait for you:\n\n  %s\n\nCtrl-C ends the demo, and removes its store.")
		},
		Tell: func(news string) { say("news", news, "%s") },
	})
}
