package script

import (
	"slices"
	"strings"
)

// A program is a script in Python or JavaScript. Both reach the world through modules, so a module, and each function that takes
// a path, may be named only where its use can be seen: never stored, passed or replaced.
type program struct {
	*reader
	modules  []module
	aliases  map[string]string    // The module or member that a name stands for.
	bindings map[string][]binding // Each place that gives a variable a value.
	shared   map[string]bool      // Variables that, if they are lists, may be changed.
	values   map[string]value
	declared map[int]bool           // Tokens of imports, which have been judged.
	refused  func(name string) bool // Globals that lead outward. A variable of such a name may be out of scope where it is used.
	fuel     int
}

// A module lists its members that need no further look, or has * if all are such.
type module struct{ name, harmless string }

type binding struct {
	name int    // The token of the variable.
	at   int    // The expression that gives the value, or 0 if there is none to read.
	ends string // What may follow it.
	each bool   // The variable is given each of its items.
}

func newProgram(r *reader, modules []module, builtins string, refused func(string) bool) *program {
	p := &program{
		reader: r, modules: modules, aliases: map[string]string{}, bindings: map[string][]binding{}, shared: map[string]bool{},
		values: map[string]value{}, declared: map[int]bool{}, refused: refused, fuel: 10_000 + 8*len(r.tokens),
	}
	for builtin := range strings.FieldsSeq(builtins) {
		p.aliases[builtin] = builtin
	}
	return p
}

func (p *program) module(name string) (harmless string, known bool) {
	for _, m := range p.modules {
		if m.name == name {
			return m.harmless, true
		}
	}
	return "", false
}

func (p *program) harmless(member string) bool {
	dot := strings.LastIndexByte(member, '.')
	harmless, _ := p.module(member[:max(dot, 0)])
	_, isModule := p.module(member)
	return has(harmless, member[dot+1:]) || harmless == "*" && member[dot+1] != '_' && !isModule
}

// alias notes that the name at a token is imported. Outside the import's scope the name may be a global, so a function that takes
// or makes a path keeps its own name.
func (p *program) alias(i int, member string) {
	name := p.at(i).text
	_, isModule := p.module(member)
	if !strings.HasSuffix("."+member, "."+name) && (!isModule || member == "pathlib.Path" || name == "url") {
		p.require(p.harmless(member))
		p.bind(i, binding{})
		return
	}
	p.require((p.aliases[name] == "" || p.aliases[name] == member) && p.bindings[name] == nil && !p.refused(name))
	p.aliases[name] = member
}

// qualified returns the full name, such as os.path.join, of the member of a module that starts at a token, and the token after it.
func (p *program) qualified(i int) (member string, next int) {
	if !p.free(i) {
		return "", i
	}
	member, next = p.aliases[p.at(i).text], i+1
	if source, ok := p.sole(next); ok && member == "require" && p.is(next, "(") {
		if _, known := p.module(nodeModule(source)); known {
			member, next = nodeModule(source), next+3
		}
	}
	for p.is(next, ".") && p.at(next+1).kind == name {
		if _, known := p.module(member); !known {
			break
		}
		member, next = member+"."+p.at(next+1).text, next+2
	}
	return member, next
}

func (p *program) bind(i int, b binding) {
	name := p.at(i).text
	b.name = i
	p.require(p.aliases[name] == "")
	p.bindings[name] = append(p.bindings[name], b)
}

// inScope reports whether a name is sure to be the script's own variable, rather than a global whose text the script can set.
func (p *program) inScope(i int) bool {
	word := p.at(i).text
	if p.language == Python {
		return !strings.HasPrefix(word, "__") && !has("exit quit copyright credits", word)
	}
	return p.spend(len(p.bindings[word])) && slices.ContainsFunc(p.bindings[word], func(b binding) bool {
		open := p.at(b.name).parent
		end := p.at(open).pair
		if p.condition(open) { // A loop's variable lasts through its block, or through a body that is one call.
			body := end + 1
			for (p.at(body).start == end+1 || p.is(body, ".")) && p.spend(1) {
				body = p.next(body)
			}
			if p.is(end+1, "{") {
				body = p.next(end + 1)
			}
			end = body
		}
		return p.declares(b.name-1) && i > b.name && (open < 0 || i < end)
	})
}

// bindAll takes the tokens from one up to another as the targets of an assignment. A lone name is given the binding.
func (p *program) bindAll(from, to int, b binding) {
	if to != from+1 {
		b = binding{}
	}
	for i := from; i < to && p.spend(1); i++ {
		switch {
		case p.is(i, "( [") && p.at(i).start != i && i > from:
			i = p.at(i).pair // A subscript is only read.
		case !p.free(i) || p.declared[i] || p.key(i):
		case p.is(i+1, ". [ ("):
			member, _ := p.qualified(i)
			p.require(member == "" || member == "process.exitCode")
		default:
			p.bind(i, b)
		}
	}
}

// key reports whether a token is the key in JavaScript's {key: value}, or in Python's f(key=value).
func (p *program) key(i int) bool {
	if p.language == Python {
		return p.is(i+1, "=") && p.is(i-1, "( ,") && p.is(p.at(i).parent, "(") && !p.at(p.at(i).parent).shown
	}
	return p.is(p.next(i), ":") && p.is(i-1, "{ ,") && p.is(p.at(i).parent, "{")
}

// findShared notes each variable that is used other than by a loop or by taking its length.
func (p *program) findShared() {
	for i, t := range p.tokens {
		looped := p.is(i-1, "in of") && p.is(i+1, ": ) ] if") || p.is(i-2, "len sorted") && p.is(i-1, "(") && p.is(i+1, ")") &&
			p.language == Python && p.free(i-2)
		assigned := p.is(i+1, "=") && (i == 0 || p.is(i-1, "; const let var")) // In a = b = [], a shares b.
		if p.free(i) && !looped && !assigned && (!p.is(i+1, ".") || !p.is(i+2, "length")) {
			p.shared[t.text] = true
		}
	}
}

// use adds the paths that a value stands for to Reads, Writes or Lists.
func (p *program) use(list *[]string, v value) {
	p.require(v.known() && !v.many && (!v.args || list != &p.Writes))
	p.ReadsArgs = p.ReadsArgs || v.args
	if p.spend(len(v.paths)) {
		p.touch(list, v.paths...)
	}
}

// useArgument is use for a call's argument. A standard stream's number is no path.
func (p *program) useArgument(list *[]string, args []int, n int) {
	switch {
	case n >= len(args):
		p.Unknown = true
	case p.at(args[n]).kind != number || !has("0 1 2", p.at(args[n]).text) || !p.is(args[n]+1, ", )"):
		p.use(list, p.argument(args[n]))
	}
}

// call judges the use of a member of a module, where the two languages are alike. The open token is the one after its name.
func (p *program) call(member string, open int) {
	args := p.arguments(open)
	switch {
	case p.harmless(member):
	case has("os.environ process.env", member) && p.is(open, "[") || has("os.getenv os.environ.get", member) && p.is(open, "("):
		p.require(p.at(open+1).kind == literal && has(plainVariables, p.at(open+1).text) && p.is(open+2, ", ) ]"))
	case has("sys.argv process.argv", member):
		p.require(p.is(open, "[") || p.is(open, ".") && p.is(open+1, "slice length") || p.printed(p.at(open-1).start, open))
	case !p.is(open, "("):
		p.Unknown = true
	case member == "os.listdir" && len(args) == 0:
		p.touch(&p.Lists, ".")
	case has(`os.listdir os.walk os.stat os.path.exists os.path.isfile os.path.isdir os.path.islink os.path.getsize os.path.getmtime
		glob.glob glob.iglob fs.existsSync fs.statSync fs.lstatSync fs.readdirSync fs.promises.stat fs.promises.readdir`, member):
		p.useArgument(&p.Lists, args, 0)
	case has(`os.remove os.unlink os.mkdir os.makedirs os.rmdir shutil.rmtree fs.writeFileSync fs.appendFileSync fs.writeFile fs.mkdirSync
		fs.rmSync fs.rmdirSync fs.unlinkSync fs.promises.writeFile fs.promises.mkdir`, member):
		p.useArgument(&p.Writes, args, 0)
	case has("os.rename os.replace shutil.move fs.renameSync", member):
		p.useArgument(&p.Writes, args, 0)
		fallthrough
	case has("shutil.copy shutil.copy2 shutil.copyfile fs.copyFileSync", member):
		p.useArgument(&p.Reads, args, 0)
		p.useArgument(&p.Writes, args, 1)
	default:
		p.Unknown = true
	}
}

// printed reports whether the tokens from one up to another are only turned into text or measured, so that nothing keeps their value.
func (p *program) printed(from, to int) bool {
	open := p.at(from).parent
	callee, next := p.qualified(p.at(open).start)
	printer := next == open && (has("print str len console.log console.error", callee) ||
		callee == "JSON.stringify" && (p.is(to, ")") || p.is(to+1, "null") && p.is(to+2, ",")))
	return p.is(from-1, "( ,") && p.is(to, ", )") && (printer || p.at(open).shown)
}
