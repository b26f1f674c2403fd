//go:build js

// Command wasm gives the playground's worker one function: judge(policy, session), which returns
// a trial.Report as JSON.
package main

import (
	"syscall/js"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/playground/internal/trial"
)

func main() {
	js.Global().Set("judge", js.FuncOf(func(_ js.Value, args []js.Value) any {
		text, err := json.Marshal(trial.Run(args[0].String(), args[1].String()))
		if err != nil {
			panic(err) // The page reports that the engine stopped.
		}
		return string(text)
	}))
	select {}
}
