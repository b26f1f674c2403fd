package script

import (
	"path"
	"slices"
	"strings"
)

// A value is all that an expression may stand for. The zero value is one that is computed.
type value struct {
	paths []string
	args  bool // It is one of the script's arguments.
	many  bool // It is a list of these.
	whole bool // The real text may be another spelling of the path, so only "/more" may be added to it.
}

func (v value) known() bool { return len(v.paths) > 0 || v.args }
func (v value) text() bool  { return len(v.paths) > 0 && !v.args && !v.many }

func place(path string) value { return value{paths: []string{path}, whole: true} }

func either(a, b value) value {
	if !a.known() || !b.known() || a.many != b.many || len(a.paths)+len(b.paths) > maxValues {
		return value{}
	}
	return value{slices.Concat(a.paths, b.paths), a.args || b.args, a.many, a.whole || b.whole}
}

// combine adds b to a, as text or as a name in a folder. It refuses whatever could lead out of a.
func combine(a, b value, inFolder bool) value {
	if !a.text() || !b.text() || len(a.paths)*len(b.paths) > maxValues {
		return value{}
	}
	sum := value{whole: a.whole || b.whole || inFolder}
	for _, left := range a.paths {
		for _, right := range b.paths {
			rooted := strings.HasPrefix(right, "/")
			if inFolder && (rooted || left == "") || b.whole && left != "" || strings.Contains(right, "..") || len(left+right) > maxPath ||
				a.whole && !inFolder && !rooted && right != "" && !strings.HasSuffix(left, "/") {
				return value{}
			}
			if inFolder {
				right = "/" + right
			}
			sum.paths = append(sum.paths, left+right)
		}
	}
	return sum
}

// matches is the list of what a pattern finds in a folder.
func matches(folder, pattern value) value {
	found := combine(folder, pattern, true)
	found.many = true
	return found
}

func text(s string) value { return value{paths: []string{s}} }

// evaluate returns the value of the expression at a token, which must be followed by one of the ends or close its statement.
func (p *program) evaluate(i int, ends string) value {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		return value{}
	}
	v, i := p.chain(i, len(p.tokens))
	for added := false; v.known() && (p.is(i, "+") || p.is(i, "/") && !added && p.language == Python); {
		right, next := p.chain(i+1, len(p.tokens))
		added = p.is(i, "+")
		v, i = combine(v, right, !added), next
	}
	if p.at(i).kind == none || p.startsStatement(i) || p.is(i, "; ) ] }") || p.is(i, ends) {
		return v
	}
	return value{}
}

// startsStatement reports whether JavaScript supplies a semicolon between a value and this token.
func (p *program) startsStatement(i int) bool {
	return p.language == JavaScript && p.at(i).fresh && p.at(i).kind == name && !p.is(i, "in instanceof")
}

func (p *program) argument(i int) value { return p.evaluate(i, ",") }

// chain returns the value of a chain such as Path("a").parent, read no further than the end, and the token after it.
func (p *program) chain(i, end int) (value, int) {
	v, i := p.primary(i)
	for i < end && v.known() && p.is(i, ".") && p.spend(len(v.paths)) {
		method, args := p.at(i+1).text, p.arguments(i+2)
		switch {
		case p.language != Python || !v.text():
			return value{}, i
		case method == "parent" && len(v.paths) == 1 && !strings.ContainsAny(v.paths[0], "*~") && !has(". .. /", path.Base(v.paths[0])):
			v, i = place(path.Dir(strings.TrimRight(v.paths[0], "/")+"x")), i+2
			continue
		case !p.is(i+2, "("):
			return value{}, i
		case has("expanduser resolve absolute", method):
			v.whole = true
		case method == "iterdir":
			v = matches(v, text("*"))
		case method == "glob" && len(args) == 1:
			v = matches(v, p.argument(args[0]))
		case method == "rglob" && len(args) == 1:
			v = matches(combine(v, text("**"), true), p.argument(args[0]))
		default:
			return value{}, i
		}
		i = p.next(i + 2)
	}
	return v, i
}

func (p *program) primary(i int) (value, int) {
	member, next := p.qualified(i)
	switch t := p.at(i); {
	case !p.spend(1):
	case t.kind == literal && len(t.text) <= maxPath:
		return text(t.text), i + 1
	case member != "":
		return p.result(member, next)
	case t.kind == name && p.inScope(i):
		return p.variable(t.text), i + 1
	case p.is(i, "(") && len(p.arguments(i)) == 1:
		return p.evaluate(i+1, ""), p.next(i)
	case p.is(i, "[") || p.is(i, "(") && p.language == Python:
		list := p.fold(p.arguments(i), either)
		if !list.many {
			list.many = true
			return list, p.next(i)
		}
	}
	return value{}, i
}

func (p *program) fold(items []int, with func(a, b value) value) (v value) {
	for n, item := range items {
		if n == 0 {
			v = p.argument(item)
		} else {
			v = with(v, p.argument(item))
		}
	}
	return v
}

// result returns the value of a module's member, whose call or subscript opens at the given token, and the token after that.
func (p *program) result(member string, open int) (v value, next int) {
	args := p.arguments(open)
	switch {
	case member == "sys.argv" || member == "process.argv":
		if p.is(open, ".") && p.is(open+1, "slice") {
			return value{args: true, many: true}, p.next(open + 2)
		}
		index := p.is(open, "[") && p.at(open+1).kind == number && p.at(open+1).text != "0"
		many := p.is(open+2, ":")
		return value{args: index && (p.is(open+2, "]") || many && p.is(open+3, "]")), many: many}, p.next(open)
	case member == "process.env.HOME":
		return place("~"), open
	case !p.is(open, "("):
	case has("os.homedir pathlib.Path.home", member):
		v = place("~")
	case has("os.getcwd process.cwd pathlib.Path.cwd", member):
		v = place(".")
	case has("os.tmpdir tempfile.gettempdir", member):
		v = place("/tmp")
	case has("tempfile.mkdtemp tempfile.TemporaryDirectory", member) && len(args) == 0:
		v = place("/tmp/tmp*")
	case has("pathlib.Path os.path.join path.join path.resolve os.path.expanduser os.path.abspath", member):
		v = p.fold(args, func(a, b value) value { return combine(a, b, true) })
		v.whole = true
		if v.many || slices.Contains(v.paths, "") {
			v = value{}
		}
	case has("os.listdir fs.readdirSync", member) && len(args) <= 1:
		v = value{paths: []string{"*"}, many: true}
	case len(args) == 0:
	case has("sorted list str", member):
		v = p.argument(args[0])
		if v.many == (member == "str") {
			v = value{}
		}
	case has("glob.glob glob.iglob", member) && p.argument(args[0]).text():
		v = value{paths: p.argument(args[0]).paths, many: true, whole: true}
	}
	return v, p.next(open)
}

// variable returns all that a variable is ever given, in any order and scope.
func (p *program) variable(name string) value {
	v, done := p.values[name]
	if done {
		return v
	}
	p.values[name] = value{} // One that depends on itself is computed.
	for n, b := range p.bindings[name] {
		given := value{}
		if b.at > 0 {
			given = p.evaluate(b.at, b.ends)
		}
		if b.each && !given.many {
			given = value{}
		}
		given.many = given.many && !b.each
		if n > 0 {
			given = either(v, given)
		}
		v = given
	}
	if v.many && p.shared[name] {
		v = value{}
	}
	p.values[name] = v
	return v
}

// spend keeps the work of evaluating, and the paths that it yields, in proportion to the source.
func (p *program) spend(steps int) bool {
	p.fuel -= steps
	p.require(p.fuel > 0)
	return p.fuel > 0
}
