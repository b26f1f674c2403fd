//go:build !linux

package interop

import (
	"errors"
	"os/exec"
)

var errNoJail = errors.New("the hosts are run in Linux's namespaces")

func confine(*exec.Cmd) error            { return errNoJail }
func furnish(string, ...[2]string) error { return errNoJail }
func demote(*exec.Cmd)                   {}
