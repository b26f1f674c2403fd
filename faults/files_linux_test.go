package faults

import (
	"fmt"
	"slices"
	"strings"
)

var policyDoors = slices.Concat([]door{checkDoor}, callDoors)

// ruled makes a policy that allows the usual call, and has more to say of another tool.
func ruled(when string) string {
	return "allow:\n- tool: read\n- tool: other\n  when: " + when + "\n"
}

func inPolicy(text func(past int) string) func(door, int) files {
	return func(_ door, past int) files { return files{"guard.yaml": text(past)} }
}

func inSpec(text func(past int) string) func(door, int) files {
	return func(_ door, past int) files { return files{"harness.yaml": text(past)} }
}

// scripted makes a spec with a reply that is never used, four levels down.
func scripted(output string) string {
	return strings.Replace(specHead, "done}", "done}, {output: "+output+"}", 1)
}

func checked(when string) string {
	return specHead + "validation: {max_repairs: 0, rules: [{id: rule, message: wrong, when: \"" + when + "\"}]}\n"
}

// aliased is a list that expands to just under the limit on size, or just over.
func aliased(past int) string {
	return "[&a " + strings.Repeat("a", 64<<10) + strings.Repeat(", *a", 62+past) + "]"
}

// doubled is a list that doubles at each alias, to half of the limit on values or just past it.
func doubled(past int) string {
	text := []byte("[&a0 [x, x]")
	for i := range 14 + past {
		text = fmt.Appendf(text, ", &a%d [*a%d, *a%[2]d]", i+1, i)
	}
	return string(text) + "]"
}

// longest is an expression of 10,000 characters, or one more, that is false.
func longest(past int) string { return padded(10_000+past, "", "1 == 2 || ", "false") }

// fileLimits bound policies and specs.
func fileLimits() []limit {
	const (
		writtenOut = "written out"
		aliases    = "aliases expand the file past the limit"
		tooMany    = "than the limit of 262144"
		jsonHead   = `{"allow":[{"tool":"read"},`
		yamlHead   = "allow:\n- tool: read\n- "
		costly     = "%[1]s.v.all(a, %[1]s.v.all(b, a == b))"
	)
	zeros := func(d door, past int) string { return d.with("[" + strings.Repeat("0,", 120+20*past) + "0]") }
	// counted repeats an item that counts for so many, to within 60 of the limit on either side.
	counted := func(open, item string, counts int, end string) func(door, int) files {
		return inPolicy(func(past int) string {
			return open + strings.Repeat(item, (maxValues-60)/counts+past*(60/counts+1)) + end
		})
	}
	different := func(rule string, counts int) func(door, int) files {
		return inPolicy(func(past int) string { return jsonHead + numberedItems(maxValues/counts-3+4*past, rule, ",") + "]}" })
	}
	return []limit{
		{name: "size of a policy", named: tooLong, doors: policyDoors, build: inPolicy(func(past int) string {
			return padded(maxBytes+past, usual["guard.yaml"]+"# ", "word ", "\n")
		})},
		{name: "size of a spec", named: tooLong, doors: specDoors, build: inSpec(func(past int) string {
			return padded(maxBytes+past, specHead+"# ", "word ", "\n")
		})},
		{name: "marks, as a YAML list", named: tooMany, doors: policyDoors, heavy: true, build: counted(yamlHead+"{tool: a, when: {v: {in: [", "a,", 1, "a]}}}")},
		{name: "values, as YAML rules", named: tooMany, doors: policyDoors, rare: true, build: counted(yamlHead, "tool: a\n- ", 3, "tool: a")},
		{name: "values, as a YAML map", named: tooMany, doors: policyDoors[:1], rare: true, under: "repeated", build: counted(yamlHead+"{", "a,", 2, "a}")},
		{name: "values, as a JSON list", named: tooMany, doors: policyDoors, heavy: true, build: counted(jsonHead+`{"tool":"a","when":{"v":{"in":[`, "0,", 1, "0]}}}]}")},
		{name: "values, as nested JSON", named: tooMany, doors: policyDoors[:1], rare: true, under: "must be", build: counted(jsonHead, nested(50)+",", 50, "0]}")},
		{name: "values, as JSON rules", named: tooMany, doors: policyDoors, rare: true, build: different(`{"tool":"a%d"}`, 3)},
		{name: "values, as expressions", named: tooMany, doors: policyDoors[:1], rare: true, build: different(`{"tool":"a","when":"args.v > %d"}`, 5)},
		{name: "values, as patterns", named: tooMany, doors: policyDoors[:1], rare: true, build: different(`{"tool":"a","when":{"v":{"matches":"^a+[0-9]{3}%d$"}}}`, 9)},
		{name: "size of a policy, as a YAML list", named: tooLong, doors: policyDoors[:1], under: tooMany, build: inPolicy(func(past int) string {
			return padded(maxBytes+past, yamlHead+"{tool: a, when: {v: {in: [", "a,", "a]}}}\n")
		})},
		{name: "nesting of a policy", named: tooDeep, doors: policyDoors, under: "must be", build: inPolicy(func(past int) string {
			return "description: " + nested(maxDepth-1+past)
		})},
		{name: "nesting of a spec", named: tooDeep, doors: specDoors, build: inSpec(func(past int) string { return scripted(nested(maxDepth - 4 + past)) })},
		{name: "aliases in a policy", named: aliases, doors: policyDoors, build: inPolicy(func(past int) string { return ruled("{v: {in: " + aliased(past) + "}}") })},
		{name: "aliases in a spec", named: aliases, doors: specDoors, build: inSpec(func(past int) string { return scripted(doubled(past)) })},
		{name: "length of an expression", named: "limit of 10000", doors: policyDoors, build: inPolicy(func(past int) string { return ruled(longest(past)) })},
		{name: "length of a task's rule", named: "limit of 10000", doors: specDoors, build: inSpec(func(past int) string { return checked(longest(past)) })},
		{name: "length of a pattern", named: "limit of 10000", doors: policyDoors, build: inPolicy(func(past int) string {
			return ruled("{v: {matches: '" + strings.Repeat("a?", 5000) + strings.Repeat("a", past) + "'}}")
		})},
		{name: "patterns, with their repeats", named: writtenOut, doors: policyDoors, build: inPolicy(func(past int) string {
			return ruled("{v: {matches: '" + strings.Repeat("a{1000}", 523+2*past) + "'}}")
		})},
		{name: "patterns, with their classes", named: writtenOut, doors: policyDoors[:1], rare: true, build: inPolicy(func(past int) string {
			return jsonHead + numberedItems(11+2*past, `{"tool":"a","when":"args.v.matches(r'^%d\\pL{990}$')"}`, ",") + "]}"
		})},
		{name: "patterns, with their ranges in any case", named: writtenOut, doors: policyDoors[:1], rare: true, build: inPolicy(func(past int) string {
			return ruled("{v: {matches: '(?i)[" + strings.Repeat(`B-\x{1e942}`, 66+800*past) + "]'}}")
		})},
		{name: "cost of a pattern from the call", named: "cost limit", doors: callDoors, build: func(d door, past int) files {
			return files{"guard.yaml": `allow: [{tool: read, when: "!'b'.matches(args.v)"}]`, "input": d.with(`"` + strings.Repeat("a{1000}", 48+past) + `"`)}
		}},
		{name: "cost of an expression", named: "cost limit", doors: callDoors, build: func(d door, past int) files {
			return files{"guard.yaml": `allow: [{tool: read, when: "` + fmt.Sprintf(costly, "args") + `"}]`, "input": zeros(d, past)}
		}},
		{name: "cost of a task's rule", named: "cost limit", doors: specDoors, build: func(d door, past int) files {
			return files{"harness.yaml": checked("!" + fmt.Sprintf(costly, "input")), "input": zeros(d, past)}
		}},
		{name: "cases of a policy", named: "limit of 2000", rare: true, doors: []door{{"policy test", invoke("policy", "test", "guard.yaml"), "%s", 0, "\nexit 0"}}, build: func(_ door, past int) files {
			return files{"guard.test.yaml": strings.Repeat("- {call: {tool: read}, expect: allow}\n", 2000+past)}
		}},
	}
}
