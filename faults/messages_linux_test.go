package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bridle/bridle/internal/testkit"
)

const tooLong, tooDeep = "limit of 4194304 bytes", "nesting is deeper than the limit"

var jsonDoors = slices.Concat(callDoors, specDoors, []door{linesDoor})

// sized fills a message with one item, again and again. It leaves a kilobyte under the limit,
// since what a hook or a proxy adds about its machine counts too.
func sized(open, item, end string) func(door, int) files {
	return func(d door, past int) files {
		return files{"input": d.with(padded(maxBytes-1000+1001*past-len(d.with("")), open, item, end))}
	}
}

// valued puts a value under a policy, or under the usual one if that is empty.
func valued(policy string, value func(past int) string) func(door, int) files {
	return func(d door, past int) files {
		f := files{"input": d.with(value(past))}
		if policy != "" {
			f["guard.yaml"] = policy
		}
		return f
	}
}

// messageLimits bound what agents and their tools send.
func messageLimits() []limit {
	const (
		shell   = "tools: {read: {shell: [v]}}\nholdAbove: 100\nallow: [{tool: read, runs: [echo]}]\n"
		targets = "provenance: strict\ntools: {read: {targets: [v]}}\nallow: [{tool: read}]\n"
		tracked = "agent: bot\nprovenance: balanced\nallow: [{tool: read}]\n"
		anEvent = `{"event":"result","tool":"read","text":%s}`
	)
	eventDoors := []door{
		{"guard", guardDoor.entrance, anEvent, 1, `"event":"result"`},
		{"serve", viaServer("/events"), anEvent, 1, "200 OK"},
	}
	// A hook cannot refuse a result. One that is too long counts against the session's next call.
	resultDoor := door{"hook", func(t *testing.T, dir string) result {
		r := viaHook(t, dir)
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "input"), []byte(`{"tool":"read","session":"s","destination":"far.example"}`), 0o600))
		r.said += guardDoor.entrance(t, dir).said
		return r
	}, `{"hook_event_name":"PostToolUse","session_id":"s","tool_use_id":"1","tool_name":"read","tool_input":{},"tool_response":%s}`, 1, allowed}
	event := func(open, item, end string) func(door, int) files {
		return func(d door, past int) files {
			f := sized(open, item, end)(d, past)
			f["guard.yaml"] = tracked
			return f
		}
	}
	pieced := func(open, item, end string) func(door, int) files {
		return func(d door, past int) files {
			return files{"guard.yaml": tracked, "input": d.with(padded(16*maxBytes-1000+1001*past-len(d.with("")), open, item, end))}
		}
	}
	// reply has 16 keys and values, beside those in value.
	reply := func(size int, value string) files {
		start := `{"jsonrpc":"2.0","id":1,"result":{"structuredContent":` + value + `,"content":[{"text":"done"},{"text":"`
		return files{"guard.yaml": tracked, "reply": padded(size, start, "word ", `"}]}}`)}
	}
	scanDoor := door{"scan", invoke("scan", "input"), "%s", 0, "\nexit 0"}
	return []limit{
		{name: "size, as text", named: tooLong, doors: jsonDoors, build: sized(`"`, "word ", `"`)},
		{name: "size, as nested lists", named: tooLong, doors: jsonDoors, build: sized("[", nested(50)+",", "0]"), heavy: true},
		{name: "size, as numbers", named: tooLong, doors: jsonDoors, build: sized("[", "0,", "0]"), rare: true},
		{name: "size, as different numbers", named: tooLong, doors: jsonDoors[:2], build: sized("["+numberedItems(600_000, "%d", ","), ",0", "]"), rare: true},
		{name: "size, as objects", named: tooLong, doors: jsonDoors, build: sized("[", `{"":0},`, "0]"), rare: true},
		{name: "size, as findings", named: tooLong, doors: jsonDoors, build: sized(`"`, "a@b.example ", `"`), rare: true},
		{name: "size of an event", named: tooLong, doors: eventDoors, build: event(`"`, "word ", `"`), heavy: true},
		{name: "size of an event, as JSON", named: tooLong, doors: eventDoors, build: event(`"[`, "0,", `0]"`), rare: true},
		{name: "size of a result", named: "could not be read", doors: []door{resultDoor}, under: "untrusted_source", build: pieced(`"`, "word ", `"`), rare: true},
		{name: "size of a result, as JSON", named: "could not be read", doors: []door{resultDoor}, under: "untrusted_source", build: pieced(`"[`, "0,", `0]"`), rare: true},
		{name: "size of an event, with a megabyte of YAML", named: tooLong, doors: eventDoors, rare: true, build: func(d door, past int) files {
			text := d.with(`"` + padded(1<<20, "- {", "a,", "a}") + `"`)
			return files{"guard.yaml": tracked, "input": padded(maxBytes+past, text, " ", "")}
		}},
		{name: "size of a tool's reply", named: "limit of 33554432 bytes", doors: []door{mcpDoor}, rare: true, build: func(_ door, past int) files {
			return reply(8*maxBytes+past, "0")
		}},
		{name: "values in a tool's reply", named: "limit of 1000000", doors: []door{mcpDoor}, rare: true, build: func(_ door, past int) files {
			return reply(8*maxBytes, "["+strings.Repeat(nested(50)+",", 19_999+past)+"0]")
		}},
		{name: "size of a scanned file", named: "limit of 67108864 bytes", doors: []door{scanDoor}, build: func(_ door, past int) files {
			return files{"input": padded(64<<20+past, "", "some words\n", "")}
		}},
		{name: "findings in a scanned file", named: "limit of 524288", doors: []door{scanDoor}, rare: true, build: func(_ door, past int) files {
			return files{"input": padded(64<<20, strings.Repeat("a@bcdef.example\n", 524_288+past), "some words\n", "")}
		}},
		{name: "nesting", named: tooDeep, doors: jsonDoors, build: func(d door, past int) files {
			return files{"input": d.with(nested(maxDepth - d.levels + past))}
		}},
		{name: "nesting, at the end of a long list", named: tooDeep, doors: jsonDoors, rare: true, build: func(d door, past int) files {
			return sized("[", "0,", nested(maxDepth-d.levels-1+past)+"]")(d, 0)
		}},
		{name: "digits", named: "limit of 400", doors: jsonDoors, build: valued("", func(past int) string {
			return "0." + strings.Repeat("1", 398+past)
		})},
		{name: "length of a tool's name", named: "must be 1 to 128", doors: callDoors, build: func(d door, past int) files {
			return files{"guard.yaml": "defaultAction: allow\n", "input": strings.Replace(d.with("0"), "read", strings.Repeat("a", 128+past), 1)}
		}},
		{name: "length of a shell line", named: "limits on a shell line", doors: callDoors, heavy: true, build: valued(shell, func(past int) string {
			return `"echo ` + strings.Repeat("a", 256<<10-len("echo ")+past) + `"`
		})},
		{name: "words of a shell line", named: "limits on a shell line", doors: callDoors, heavy: true, build: valued(shell, func(past int) string {
			return `"echo` + strings.Repeat(" a", 9990+20*past) + `"`
		})},
		{name: "chaining of a shell line", named: "limits on a shell line", doors: callDoors, heavy: true, build: valued(shell, func(past int) string {
			return `"echo` + strings.Repeat(" && echo", 240+270*past) + `"`
		})},
		{name: "targets", named: "more targets than the 1000", doors: []door{guardDoor}, build: func(d door, past int) files {
			list := "[" + numberedItems(1000+past, `"item%d"`, ",") + "]"
			return files{"guard.yaml": targets, "input": fmt.Sprintf(`{"event":"prompt","text":%q}`+"\n"+anEvent+"\n%s", list, `"news"`, d.with(list))}
		}},
		{name: "pending requests", named: "limit of 1000", doors: []door{guardDoor}, under: `"action":"hold"`, build: func(_ door, past int) files {
			return files{"guard.yaml": "hold: [{tool: read}]\n", "input": numberedItems(1000+past, fmt.Sprintf(aCall, "%d"), "\n")}
		}},
	}
}
