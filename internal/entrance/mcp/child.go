package mcp

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// grace is how long a server has to end by itself, and then again once it is told to.
const grace = 5 * time.Second

// A child is a server's process.
type child struct {
	in  io.WriteCloser
	out *os.File
	// stop closes its input, which asks it to end, and insists if it does not.
	stop func()
	// wait returns why it ended, if that was a failure of its own.
	wait func() error
}

// start keeps Bridle's settings from the server, since they hold keys.
func start(cmd *exec.Cmd) (*child, error) {
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(strings.ToUpper(v), "BRIDLE_") })
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Wait would close a pipe of cmd's own before the last answers had been read from it.
	out, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout, cmd.WaitDelay = theirs, time.Second
	if err := cmd.Start(); err != nil {
		out.Close()
		return nil, fmt.Errorf("starting the server: %w", err)
	}
	var failure error
	asked, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		failure = supervise(cmd, asked)
		time.AfterFunc(grace, func() { out.Close() }) // A process that it started may hold the pipe open.
	}()
	stop := sync.OnceFunc(func() {
		close(asked)
		in.Close()
	})
	return &child{in, out, stop, func() error {
		<-ended
		return failure
	}}, nil
}

func supervise(cmd *exec.Cmd, asked <-chan struct{}) error {
	exited := make(chan error, 1)
	go func() {
		if err := cmd.Wait(); err != nil {
			exited <- fmt.Errorf("the server ended: %w", err)
		}
		close(exited)
	}()
	select {
	case err := <-exited:
		return err
	case <-asked:
	}
	select {
	case err := <-exited:
		return err
	case <-time.After(grace):
	}
	_ = cmd.Process.Signal(syscall.SIGTERM) // Where there is no such signal, it is killed.
	defer time.AfterFunc(grace, func() { _ = cmd.Process.Kill() }).Stop()
	<-exited
	return nil
}
