// Bridle judges an AI agent's tool calls, and keeps a log that anyone can verify.
// Run `bridle --help` for its commands.
package main

import (
	"os"

	_ "github.com/bridle/bridle/cmd/bridle/internal/warm"
	"github.com/bridle/bridle/internal/entrance/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
