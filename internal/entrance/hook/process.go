package hook

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// A process is one that is running. The zero process is one of which nothing is known.
type process struct {
	parent int
	words  []string
	// terminal says that it reads and writes one.
	terminal bool
}

// hostProcess returns the nearest ancestor that is no shell. Some hosts say nowhere else whether a person is there.
var hostProcess = func() process {
	look := listedProcess
	switch runtime.GOOS {
	case "windows":
		return process{}
	case "linux":
		look = linuxProcess
	}
	shells := []string{"sh", "bash", "dash", "zsh", "fish"}
	p := look(os.Getppid())
	for p.words != nil && p.parent > 0 && slices.Contains(shells, filepath.Base(p.words[0])) {
		p = look(p.parent)
	}
	return p
}

// interactive reports whether a host is at a terminal, and was given neither one prompt to answer nor any of some other flags.
func (p process) interactive(flags ...string) bool {
	return p.terminal && !slices.ContainsFunc(p.words, func(word string) bool {
		name, _, _ := strings.Cut(word, "=")
		isShort := strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "--")
		return name == "--prompt" || isShort && strings.Contains(name, "p") || slices.Contains(flags, name)
	})
}

func linuxProcess(pid int) (p process) {
	folder := fmt.Sprintf("/proc/%d/", pid)
	stat, _ := os.ReadFile(folder + "stat")
	line, _ := os.ReadFile(folder + "cmdline")
	var state string
	if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &p.parent); err != nil {
		return process{}
	}
	isTerminal := func(descriptor string) bool {
		device, _ := os.Readlink(folder + "fd/" + descriptor)
		return strings.HasPrefix(device, "/dev/pts/") || strings.HasPrefix(device, "/dev/tty")
	}
	p.words, p.terminal = strings.Split(strings.TrimRight(string(line), "\x00"), "\x00"), isTerminal("0") && isTerminal("1")
	return p
}

// listedProcess asks ps, which knows whether a process has a terminal but not whether its input and output go there.
func listedProcess(pid int) (p process) {
	out, _ := exec.Command("/bin/ps", "-ww", "-o", "ppid=", "-o", "tty=", "-o", "args=", "-p", strconv.Itoa(pid)).Output()
	fields := strings.Fields(string(out))
	if len(fields) < 3 {
		return p
	}
	p.parent, _ = strconv.Atoi(fields[0])
	p.words, p.terminal = fields[2:], strings.Trim(fields[1], "?-") != ""
	return p
}
