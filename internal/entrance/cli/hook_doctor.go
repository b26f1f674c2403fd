package cli

import (
	"cmp"
	"strings"

	"github.com/bridle/bridle/internal/entrance/hook"
	"github.com/bridle/bridle/internal/entrance/hooksetup"
	"github.com/bridle/bridle/internal/entrance/words"
	"github.com/bridle/bridle/internal/gate/local"
)

type hookDoctorCmd struct {
	Host string `arg:"" optional:"" complete:"hosts" help:"claude-code, codex, gemini or cursor. Default: each that has the hook."`
}

func (c *hookDoctorCmd) Run(a *app) error {
	m, err := local.Here()
	self, selfErr := program()
	hosts := hook.Hosts
	if err = cmp.Or(err, selfErr); err == nil && c.Host != "" {
		hosts = make([]*hook.Host, 1)
		hosts[0], err = hook.Named(c.Host)
	}
	if err != nil {
		return err
	}
	var status exit
	checked := 0
	for _, host := range hosts {
		if checkup := hooksetup.Check(a.ctx, host, m.Root, m.Home, self); checkup != nil {
			checked++
			if !checkup.OK {
				status = exitFailed
			}
			a.showCheckup(checkup, host)
		}
	}
	if checked == 0 {
		a.notef("bridle: no hook is installed for %s; run `bridle hook install %s --policy FILE`", m.Root, cmp.Or(c.Host, "HOST"))
		return exitFailed
	}
	return status.orNil()
}

func (a *app) showCheckup(c *hooksetup.Checkup, host *hook.Host) {
	if !isStdin(c.Policy) {
		p, _ := a.loadPolicy(c.Policy) // The hook has said why one does not load.
		a.warnIdle(p)
	}
	asJSON(a, c)
	summary := "ok"
	if !c.OK {
		summary = words.Count(len(c.Faults), "fault")
	}
	a.line("%s: %s", c.Host, summary)
	settings := strings.Join(c.Files, ", ")
	for _, row := range [][2]string{{"Settings", settings}, {"Command", c.Command}, {"Tried", c.Tried}, {"Denied", c.Denied}} {
		if row[1] != "" {
			a.line("  %-9s %s", row[0], row[1])
		}
	}
	for _, fault := range c.Faults {
		a.line("  %-9s %s", "Fault", fault)
	}
	if c.OK {
		a.line("  %-9s %s", "Next", host.Setup.Advice)
	}
}
