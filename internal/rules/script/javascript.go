package script

import (
	"slices"
	"strings"
)

var javaScriptModules = []module{
	{"fs", ""}, {"fs.promises", ""}, {"path", "join resolve basename dirname extname relative normalize parse isAbsolute sep"},
	{"os", "homedir tmpdir platform arch cpus release type totalmem freemem EOL"}, {"process.env", plainVariables},
	{"process", "stdin stdout stderr exit exitCode version versions platform arch cwd execPath pid hrtime memoryUsage uptime"},
	{"util", "inspect format isDeepStrictEqual"}, {"crypto", "createHash createHmac randomBytes randomUUID randomInt"},
	{"url", "URL URLSearchParams"}, {"readline", "createInterface"}, {"assert", "ok equal strictEqual deepEqual deepStrictEqual throws"},
	{"console", "log error warn info debug table dir time timeEnd assert"}, {"JSON", "parse stringify"}, {"Bun", "version"},
	{"Object", "keys values entries fromEntries assign freeze hasOwn groupBy is"}, {"Deno", "version"},
	{"Buffer", "from alloc concat byteLength isBuffer"},
}

const (
	javaScriptKeywords = `await break case catch const continue default delete do else finally for function if import in
		instanceof let new of return switch throw try typeof var void while yield`
	javaScriptGlobals = `true false null undefined NaN Infinity async Array Math Number String Boolean BigInt Date RegExp Map Set Promise Error
		TypeError Intl URL URLSearchParams TextEncoder TextDecoder Uint8Array parseInt parseFloat isNaN isFinite encodeURIComponent
		decodeURIComponent encodeURI decodeURI atob btoa structuredClone performance as any string number`
	// node -e makes a global of each of its modules. A variable of the same name may be out of scope where the name is used.
	nodeRefused = `async_hooks child_process cluster dgram diagnostics_channel dns domain http http2 https inspector module net perf_hooks repl
		sqlite sys test tls trace_events tty v8 vm wasi worker_threads ffi jsc`
	javaScriptRefused = `eval Function globalThis global self window this super arguments with Reflect Proxy WebAssembly fetch WebSocket
		EventSource XMLHttpRequest Worker ShadowRealm navigator localStorage caches enum namespace declare using debugger class export
		setTimeout setInterval`
	packagesRefused = `axios node-fetch undici got superagent request ws execa shelljs zx cross-spawn dotenv keytar pg mysql mysql2 mongodb
		mongoose redis ioredis better-sqlite3 sqlite3 ssh2 nodemailer puppeteer playwright aws-sdk @aws-sdk @octokit @prisma openai
		@anthropic-ai stripe fs-extra graceful-fs rimraf simple-git bun stream events buffer zlib timers constants querystring`
	javaScriptAssigns = "= += -= *= /= %= **= &= |= ^= <<= >>= >>>= &&= ||= ??="
)

// javaScriptReaches reports whether a property, of whatever object, leads to Function, a prototype or a socket.
func javaScriptReaches(property string) bool {
	return strings.HasPrefix(property, "_") && !has("_ _id", property) ||
		has(`constructor prototype caller callee arguments call apply bind valueOf require mainModule getPrototypeOf setPrototypeOf
			defineProperty defineProperties getOwnPropertyDescriptor getOwnPropertyDescriptors getOwnPropertySymbols prepareStackTrace
			getThis getFunction connect`, property)
}

func nodeModule(source string) string {
	return strings.Replace(strings.TrimPrefix(source, "node:"), "fs/promises", "fs.promises", 1)
}

func readJavaScript(r *reader) {
	if !r.split(javaScriptKeywords, r.javaScriptToken) {
		return
	}
	hidden := map[string]bool{} // The globals that a variable hides everywhere.
	p := newProgram(r, javaScriptModules, "require process console JSON Object Buffer Bun Deno fs path os util crypto readline assert",
		func(word string) bool {
			return has(javaScriptRefused, word) || has(nodeRefused, word) && !hidden[word] || word == "import"
		})
	for i, t := range p.tokens {
		if t.parent < 0 && p.declares(i) && p.is(i+2, "=") {
			hidden[p.at(i+1).text] = true
			if p.is(i+1, "fs path os util crypto readline assert") {
				delete(p.aliases, p.at(i+1).text)
			}
		}
	}
	for i := range p.tokens {
		p.javaScriptImport(i)
	}
	for i := range p.tokens {
		p.javaScriptBinding(i)
	}
	for _, word := range []string{"of", "let", "await", "yield"} { // They were read as keywords.
		p.require(p.bindings[word] == nil)
	}
	p.findShared()
	for i := 0; i < len(p.tokens); i++ {
		switch member, next := p.qualified(i); {
		case p.declared[i]:
		case p.key(i) && p.at(i).kind != number: // It may take a property apart.
			p.require(p.at(i).kind == literal || p.at(i).kind == name)
			p.require(!javaScriptReaches(p.at(i).text))
		case member != "":
			p.javaScriptCall(member, next)
			i = next - 1
		case p.is(i, "[") && p.at(i-1).value:
			p.require(!p.is(i-1, "}") && (p.plainKey(i) || p.consumed(i)))
		case p.at(i).kind == name:
			word := p.at(i).text
			p.require(!javaScriptReaches(word))
			p.require(!p.free(i) || !p.refused(word) &&
				(p.bindings[word] != nil || has(javaScriptGlobals, word) || has(javaScriptKeywords, word)))
			p.require(!p.condition(i+1) || p.block(p.at(i).parent)) // An object may have a method that is named "if".
		}
	}
}

// declares reports whether a token starts a declaration that hides a global, as "var" need not.
// Before a new line, "let" may be a variable.
func (p *program) declares(i int) bool {
	return p.is(i, "const let") && p.free(i) && !p.at(i+1).fresh
}

// block reports whether a bracket is sure to hold statements.
func (p *program) block(open int) bool {
	return open <= 0 || p.at(open-1).value || p.is(open-1, ") => { else do try catch finally") ||
		p.is(open-1, ";") && !p.is(p.at(open).parent, "(")
}

func (r *reader) javaScriptToken() bool {
	last := r.last()
	afterValue := r.at(last).value
	switch {
	case r.skip("//"):
		r.line()
	case r.skip("/*"):
		comment, _, closed := strings.Cut(r.rest, "*/")
		r.require(closed && !strings.Contains(comment, "@jsx"))
		r.take(len(comment) + 2)
		r.fresh = r.fresh || strings.Contains(comment, "\n")
	case r.comes(`'"`):
		r.quoted(r.take(1), false, "", nil)
	case r.skip("`"):
		r.require(!afterValue) // A tag would be given the values.
		r.quoted("`", false, "${", r.field("}"))
	case r.comes("/") && (r.is(last, "} ++ -- > >> void") || afterValue && r.fresh), // Only a parser could say whether it divides.
		r.comes("<") && !afterValue, strings.HasPrefix(r.rest, "<!--"), strings.HasPrefix(r.rest, "-->"), // JSX, and HTML's comments.
		r.comes("!") && afterValue && !strings.HasPrefix(r.rest, "!="), r.comes("@"): // TypeScript's x! and decorators.
		r.stop()
	case !afterValue && r.skip("/"):
		r.regex('/', false)
		r.span(wordBytes)
	case r.skip("?."):
		r.require(!r.comes(digits))
		r.span(" \t\n")
		r.require(!r.comes("/"))
		if !r.comes("([") {
			r.emit(symbol, ".")
		}
	default:
		return false
	}
	return true
}

// javaScriptImport reads `import names from "m"`, `import("m")` and `const names = member`, if one starts at the token.
func (p *program) javaScriptImport(i int) {
	var member string
	var names, end int // The names lie between i and the first; the statement lies before the second.
	switch {
	case p.is(i-1, "."):
		return
	case p.is(i, "import") && p.is(i+1, "("):
		source, ok := p.sole(i + 1)
		p.require(ok && p.load(source) == "")
		p.declared[i] = true
		return
	case p.is(i, "import"):
		for names = i + 1; p.spend(1) && (p.at(names).kind == name || p.is(names, "{ } , *")) && !p.is(names, "from"); {
			names++
		}
		end = names + 2
		p.require(p.is(names, "from") && p.at(names+1).kind == literal)
		member = p.load(p.at(names + 1).text)
	case (p.declares(i) || p.is(i, "var") || p.is(i, ",") && p.declared[i-1]) && p.is(p.next(i+1), "=") && !p.is(i+1, "[ ("):
		names = p.next(i + 1)
		member, end = p.qualified(names + 1)
		_, isModule := p.module(member)
		if !isModule || !p.is(end, "; ,") && p.at(end).kind != none && !p.startsStatement(end) {
			return
		}
	default:
		return
	}
	for j := i + 1; j < names; j++ {
		meaning := member
		if p.at(j).parent > i {
			p.require(p.is(j, ",") || p.at(j).kind == name && p.is(j-1, "{ ,"))
			meaning += "." + p.at(j).text
		}
		if p.is(j+1, ": as") {
			j += 2
			p.require(p.at(j).kind == name)
		}
		switch {
		case p.at(j).kind != name:
		case member == "":
			p.bind(j, binding{})
		default: // Out of its scope, another name for a module may be a global.
			p.require(p.at(i).parent < 0 && !p.is(i, "var ,") || strings.HasSuffix("."+meaning, "."+p.at(j).text))
			p.alias(j, meaning)
		}
	}
	for ; i < end; i++ {
		p.declared[i] = true
	}
}

// load judges what require or import is given. It returns the module, if it is a known one.
func (p *program) load(source string) string {
	if _, known := p.module(nodeModule(source)); known {
		return nodeModule(source)
	}
	root, _, _ := strings.Cut(source, "/")
	_, isPart := p.module(root)
	p.require(source != "" && !isPart && !has(nodeRefused, root) && !has(packagesRefused, root) && !strings.ContainsAny(source, ":?#%") &&
		source[0] != '_')
	if strings.HasSuffix(source, ".json") {
		p.touch(&p.Reads, source)
	} else {
		p.Imports = append(p.Imports, source)
	}
	return ""
}

// javaScriptBinding notes the variables that a token gives values to.
func (p *program) javaScriptBinding(i int) {
	t, before := p.at(i), p.at(i-1)
	switch {
	case p.declared[i]:
	case p.is(i, "="):
		p.bindAll(before.start, i, binding{at: i + 1, ends: ","})
	case p.is(i, "++ --") && before.value && !t.fresh:
		p.bindAll(before.start, i, binding{at: i})
	case p.is(i, "++ --"):
		p.bindAll(i+1, p.next(i+1), binding{at: i})
	case p.is(i, javaScriptAssigns):
		p.bindAll(before.start, i, binding{})
	case p.is(i, "of in") && p.free(i) && p.condition(t.parent) && p.is(t.parent-1, "for await"):
		b := binding{}
		if t.text == "of" {
			b = binding{at: i + 1, each: true}
		}
		p.bindAll(before.start, i, b)
	case p.is(i, "=>") && before.kind == name:
		p.bind(i-1, binding{})
	case p.is(i, ")") && !p.condition(t.pair) && !p.is(t.pair-2, ".") && p.is(i+1, "=> { :"): // Parameters, maybe with a type after them.
		p.bindAll(t.pair, i, binding{})
	case p.is(i, "function") && !p.is(i+1, "("):
		p.require(p.at(i+1).kind == name)
		p.bind(i+1, binding{})
	case p.is(i, "const let var") && p.free(i): // Those without a value, or with a type.
		for j := i + 1; j < len(p.tokens) && !p.is(j, "; ) ] } const let var"); j = p.next(j) {
			if (j == i+1 || p.is(j-1, ",")) && !p.is(p.next(j), "= of in") {
				p.bind(j, binding{})
				p.bindAll(j, p.next(j), binding{})
			}
		}
	}
}

func (p *program) javaScriptCall(member string, open int) {
	args := p.arguments(open)
	switch {
	case member == "require":
		source, ok := p.sole(open)
		p.require(ok && p.is(open, "(") && p.load(source) == "")
	case has("fs.readFileSync fs.readFile fs.promises.readFile", member):
		p.useArgument(&p.Reads, args, 0)
		p.require(p.is(open, "("))
		if len(args) > 1 { // Options may have a flag that empties the file.
			i := args[1]
			encoding := p.is(i, "{") && p.is(i+1, "encoding") && p.at(i).pair == i+4
			p.require((p.at(i).kind == literal || encoding) && p.is(p.next(i), ", )") || p.is(p.next(i), "=>"))
		}
	default:
		p.call(member, open)
	}
}

// plainKey reports whether a subscript is sure to be a number or a harmless name.
func (p *program) plainKey(open int) bool {
	numeric := true
	for i := open + 1; i < p.at(open).pair && numeric; i++ {
		for p.at(i).kind == name && p.is(i+1, ".") && p.at(i+2).kind == name {
			i += 2
		}
		numeric = p.at(i).kind == number || p.is(i, "+ - * % ++ --") || p.is(i-1, ".") && p.is(i+1, "-") || p.counter(i)
	}
	if numeric {
		return true
	}
	key := p.evaluate(open+1, "")
	return key.text() && !key.whole && !slices.ContainsFunc(key.paths, func(key string) bool {
		return javaScriptReaches(key) || strings.Contains(key, "*")
	})
}

// counter reports whether a token is a variable that is only given numbers, and counted up or down.
func (p *program) counter(i int) bool {
	bindings := p.bindings[p.at(i).text]
	return p.free(i) && p.inScope(i) && !slices.ContainsFunc(bindings, func(b binding) bool {
		return b.at == 0 || !p.is(b.at, "++ --") && (p.at(b.at).kind != number || !p.is(b.at+1, "; ,"))
	})
}

// consumed reports whether what a computed subscript yields is used up on the spot. It may be Function, and must not be kept or called.
func (p *program) consumed(open int) bool {
	from, to := p.at(open).start, p.next(open)
	switch {
	case p.is(to, ".") && p.is(to+2, "("):
		return p.is(to+1, "join slice map filter forEach includes startsWith endsWith split trim toFixed toString padEnd padStart substring")
	case p.is(to, "."):
		return !p.is(to+2, javaScriptAssigns) && !p.is(to+2, "++ -- of in") && !p.inPattern(open)
	case p.is(to, "( ["):
		return false
	case p.is(to, "|| ??"): // (counts[key] || 0) + 1
		return p.is(from-1, "(") && p.at(from-1).start == from-1 && p.at(to+1).kind == number && p.is(to+2, ")") && p.is(to+3, "+")
	}
	return p.is(to, "= += -= + - * / % == === != !== > >= <= ? &&") || p.is(to, "++ --") && !p.at(to).fresh ||
		p.is(from-1, "+ - ! typeof == === != !==") || p.printed(from, to) || p.condition(from-1) && p.is(to, ")")
}

// inPattern reports whether a token lies in brackets that are assigned to.
func (p *program) inPattern(i int) bool {
	for i = p.at(i).parent; i >= 0; i = p.at(i).parent {
		if p.is(p.next(i), javaScriptAssigns) || p.is(p.next(i), "of in") {
			return true
		}
	}
	return false
}
