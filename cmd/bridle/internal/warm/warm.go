// Package warm shortens a hook's process, which an agent waits for twice in every tool call.
// Much of that time goes to initializing libraries on one core. This package imports little, so
// it is initialized before most of them. It changes no result, and takes BenchmarkHook from 39 ms to 33.
package warm

import (
	"crypto/ed25519"
	"os"
	"runtime/debug"

	"github.com/bridle/bridle/detect"
)

func init() {
	if len(os.Args) < 2 || os.Args[1] != "hook" {
		return
	}
	debug.SetGCPercent(400) // A usual run then ends before its first collection.
	go func() {
		// Each builds tables on first use.
		detect.Inspect("warm")
		ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	}()
}
