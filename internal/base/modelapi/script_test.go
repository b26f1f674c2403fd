package modelapi

import "testing"

func script(text string) Item { return called(str("c"), str(scriptTool), freeText(str(text))) }

func TestAScriptOfOneCallIsThatCall(t *testing.T) {
	for text, want := range map[string]string{
		`text(await tools.run({cmd: "a: b", n: -1.5, on: [true, null], "x y": {z : 1}}))`:        `run {"cmd":"a: b","n":-1.5,"on":[true,null],"x y":{"z":1}}`,
		"// @exec: {\"yield_time_ms\": 5}\nconst r = await tools.run({});\ntext(r.output);\n":    `run {}`,
		`const patch = "a\nb"; text(await tools.apply_patch(patch));`:                            `apply_patch {"input":"a\nb"}`,
		`const out = await tools.mcp__notes__save({a: "\"}));b(("}); text(JSON.stringify(out));`: `mcp__notes__save {"a":"\"}));b(("}`,
		`text(await tools.clock__sleep({}))`:                                                     `clock.sleep {}`,
	} {
		if it, ok := unwrapped(script(text)); !ok || it.Tool+" "+it.Args != want {
			t.Errorf("%s: got %s %s", text, it.Tool, it.Args)
		}
	}
}

func TestAScriptThatCouldDoMoreStaysAScript(t *testing.T) {
	for _, text := range []string{
		`text(await tools.a({})); text(await tools.b({}))`,
		`text(await tools.a({x: await tools.b({})}))`,
		`text(await tools.a({x: "1" + "2"}))`,
		`text(await tools.a({x: 1, x: 2}))`,
		`text(await tools.a({x: 1, "\u0078": 2}))`,
		`text(await tools.a({x: 010}))`,
		`text(await tools.a({x: "\x41"}))`,
		`text(await tools.a({x: patch}))`,
		`text(await tools.a({["x"]: 1}))`,
		`text(await tools.a({...tools}))`,
		`text(await tools.a({}, {x: 1}))`,
		`text(await tools.a({__proto__: {x: 1}}))`,
		`text(await tools.a({y: [{"_\u005fproto__": {x: 1}}]}))`,
		"text(await tools.a({x: `1`}))",
		"text(await tools.a({x: 1 /* \" */, y: 2 /* \" */}))",
		"// @exec: {}\u2028await tools.b({})\ntext(await tools.a({}))",
		"// @exec: {}\rawait tools.b({})\ntext(await tools.a({}))",
		"text(await tools.a({}))\nawait tools.b({})",
		`const text = await tools.a({}); text(text)`,
	} {
		if it, ok := unwrapped(script(text)); ok || it.Tool != scriptTool {
			t.Errorf("%s: got %s %s", text, it.Tool, it.Args)
		}
	}
}
