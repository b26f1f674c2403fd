package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/proof/chain"
	"github.com/bridle/bridle/internal/proof/receipt"
)

// The linker sets these in a release's archives. Other builds have what the go command recorded.
var stampedVersion, stampedCommit string

type versionCmd struct{}

type build struct {
	Version  string `json:"version"`
	Commit   string `json:"commit,omitzero"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
	// Formats are the newest that it reads. It reads every earlier one too.
	Formats formats `json:"formats"`
}

type formats struct {
	Store   int `json:"store"`
	Record  int `json:"record"`
	Receipt int `json:"receipt"`
}

func (*versionCmd) Run(a *app) error {
	b := build{
		Version: stampedVersion, Commit: stampedCommit, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH,
		Formats: formats{core.Format(), chain.Version, receipt.Version},
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		b.Version = cmp.Or(b.Version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				b.Commit = cmp.Or(b.Commit, setting.Value)
			}
		}
	}
	if a.JSON {
		printJSON(a.printer, b)
		return nil
	}
	a.line("bridle %s", b.Version)
	if b.Commit != "" {
		a.line("commit   %s", b.Commit)
	}
	a.line("built    %s %s", b.Go, b.Platform)
	a.line("formats  store %d, record %d, receipt %d", b.Formats.Store, b.Formats.Record, b.Formats.Receipt)
	return nil
}
