package faults

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/bridle/bridle/internal/testkit"
)

const (
	maxBytes  = 4 << 20
	maxDepth  = 64
	maxValues = maxBytes / 16
	// Every process must stay under memoryCap, and one that refuses under refusalCPU.
	memoryCap  = 512_000_000
	refusalCPU = time.Second
)

type files = map[string]string

const specHead = `apiVersion: bridle/v1
kind: Harness
metadata: {name: bot}
tasks: {echo: {prompt: echo@1, input: Any}}
models: {provider: scripted, replies: [{text: done}]}
`

// usual holds the files of a trial that brings no others.
var usual = files{
	"guard.yaml": "allow: [{tool: read}]\n", "harness.yaml": specHead, "prompts/echo@1.md": "Say done.", "schemas/Any.json": "{}",
	"reply": `{"jsonrpc":"2.0","id":1,"result":{"content":[{"type":"text","text":"done"}]}}`,
}

// A door is an entrance, and how a JSON value is put to it.
type door struct {
	name string
	entrance
	// message has a %s for the value, inside so many levels that count against the limit.
	message string
	levels  int
	// passed is in what it says when it has done the work, and never when it refuses.
	passed string
}

const (
	aCall   = `{"tool":"read","args":{"v":%s}}`
	allowed = `"action":"allow"`
	done    = `"status":"completed"`
)

var (
	guardDoor = door{"guard", invoke("guard", "--json", "--policy", "guard.yaml", "--data", "store", "input"), aCall, 2, allowed}
	serveDoor = door{"serve", viaServer("/guard"), aCall, 2, allowed}
	mcpDoor   = door{"mcp", viaMCP, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","arguments":{"v":%s}}}`, 2, `"done"`}
	hookDoor  = door{"hook", viaHook, `{"hook_event_name":"PreToolUse","session_id":"s","tool_use_id":"1","tool_name":"read","tool_input":{"v":%s}}`, 2, silence}
	runDoor   = door{"run", invoke("run", "echo", "input", "--json", "--spec", "harness.yaml", "--data", "store"), `{"v":%s}`, 1, done}
	runsDoor  = door{"serve runs", viaServer("/runs", "--spec", "harness.yaml"), `{"task":"echo","input":{"v":%s}}`, 2, done}
	linesDoor = door{"scan lines", invoke("scan", "--lines", "input"), `{"text":"a","v":%s}`, 1, "\nexit 0"}
	checkDoor = door{"policy check", invoke("policy", "check", "guard.yaml"), "%s", 0, "\nexit 0"}

	callDoors = []door{guardDoor, serveDoor, mcpDoor, hookDoor}
	specDoors = []door{runDoor, runsDoor}
)

// silence is the whole of a hook's consent.
const silence = "^\nexit 0"

func (d door) with(value string) string { return fmt.Sprintf(d.message, value) }

// A limit is tried on both of its sides.
type limit struct {
	name string
	// named must be in the refusal. It needs words, since a bare number may be part of a port, a time or a path.
	named string
	doors []door
	// build returns the files that are at the limit if past is 0, and just past it if that is 1.
	build func(d door, past int) files
	// under replaces the door's sign of success.
	under string
	// The short form tries a heavy limit at its first door alone, and a rare one not at all.
	heavy, rare bool
}

func TestLimits(t *testing.T) {
	t.Parallel()
	for _, l := range append(messageLimits(), fileLimits()...) {
		for i, d := range l.doors {
			if *soak || !l.rare && (!l.heavy || i == 0) {
				t.Run(l.name+"/"+d.name, func(t *testing.T) {
					t.Parallel()
					l.try(t, d)
				})
			}
		}
	}
}

func (l limit) try(t *testing.T, d door) {
	for past, side := range []string{"at", "past"} {
		folder := maps.Clone(usual)
		folder["input"] = d.with("0")
		maps.Copy(folder, l.build(d, past))
		r := d.entrance(t, testkit.Folder(t, folder))
		says := func(text string) bool { return strings.Contains("^"+r.said, text) }
		t.Logf("%s the limit: %.2f s of CPU, %d MB", side, r.CPU.Seconds(), r.Peak/1e6)
		switch {
		case past == 0 && (says(l.named) || !says(cmp.Or(l.under, d.passed))):
			t.Errorf("input at the limit was not handled: %.600s", r.said)
		case past == 1 && (!says(l.named) || says(d.passed)):
			t.Errorf("input past the limit was not refused with %q: %.600s", l.named, r.said)
		case past == 1 && r.CPU > refusalCPU:
			t.Errorf("the refusal took %s of CPU", r.CPU)
		}
		if r.Peak > memoryCap {
			t.Errorf("input %s the limit took %d MB", side, r.Peak/1e6)
		}
	}
}

// padded repeats an item between two ends, and adds spaces to come to a size exactly.
func padded(size int, open, item, end string) string {
	room := size - len(open) - len(end)
	return open + strings.Repeat(item, room/len(item)) + strings.Repeat(" ", room%len(item)) + end
}

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

// numberedItems joins n items, each with its number in place of a %d.
func numberedItems(n int, item, between string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(item, i)
	}
	return strings.Join(items, between)
}
