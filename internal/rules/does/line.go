package does

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/rules/paths"
	"github.com/bridle/bridle/internal/rules/shell"
)

// A Line is a command line with what each part of it does.
type Line struct {
	*shell.Line
	// Steps has one for each of Commands.
	Steps []*Step
	// Opened has an act for each of Redirects.
	Opened []Act
	// IfIgnored and IfMissing list the absolute paths about which the host's word would bear on a deed.
	IfIgnored, IfMissing []string
}

// A Step is one command.
type Step struct {
	*shell.Command
	// Label is its program's name for a reason. It is empty if that is no plain one.
	Label string
	// Acts are all that it may do.
	Acts []Act
	// Opens lists the files whose content it may read or change. One that it merely names, as ls does, is left out.
	Opens []shell.File
	// Addresses are the hosts that it names to connect to. An empty one is unknown.
	Addresses []string
}

// An Act is a deed, with the files or folders that it is done to.
type Act struct {
	Deed  Deed
	Files []shell.File
	// Subject, if not empty, says for a reason what does it, in words that come from the table and not from the call.
	Subject string
}

// Only reports whether each thing that the step does is among some deeds.
func (s *Step) Only(deeds ...Deed) bool {
	return s.Acts != nil && !slices.ContainsFunc(s.Acts, func(a Act) bool { return !slices.Contains(deeds, a.Deed) })
}

// Plain reads a line as the first edition does: with no deeds, and every operand opened.
func Plain(text string) *Line {
	l := &Line{Line: shell.Parse(text)}
	l.Tangled = true
	for _, c := range l.Commands {
		l.Steps = append(l.Steps, &Step{Command: c, Opens: c.Operands})
	}
	return l
}

// A reading is of one line on one machine.
type reading struct {
	*Line
	host  intent.Host
	frame *paths.Frame
	// inVenv says that the line has entered a Python environment.
	inVenv bool
	// moved says that it has moved or linked a file, so that what the host saw may no longer be so.
	moved bool
	// downloaded says that it has saved something from the web, which a later command may run.
	downloaded bool
	// scripts counts the bytes of those that have been read.
	scripts int
}

// Read says what a line does that starts in cwd. The frame is that of the same host and cwd.
func Read(text string, host intent.Host, cwd string, frame *paths.Frame) *Line {
	start := shell.Start{Root: host.Root, Temp: host.Temp}
	if cwd == "" {
		cwd = host.Root
	}
	if path.IsAbs(cwd) {
		start.Cwd = cwd
	}
	r := &reading{Line: &Line{Line: shell.Follow(text, start)}, host: host, frame: frame}
	for _, c := range r.Commands {
		s := &step{Step: &Step{Command: c}, reading: r}
		s.judge()
		r.Steps = append(r.Steps, s.Step)
	}
	for _, f := range r.Redirects {
		deed := Writes
		if strings.Contains(f.Path, "/tcp/") && strings.Contains(f.Path, "dev/") || strings.Contains(f.Path, "dev/udp/") {
			deed = Sends // Bash itself connects.
		} else if f.Effect == shell.Reads {
			deed = Reads
		}
		r.Opened = append(r.Opened, Act{Deed: deed, Files: []shell.File{f}})
	}
	return r.Line
}
