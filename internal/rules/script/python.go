package script

import (
	"slices"
	"strings"
)

// Most modules hold others, as json.codecs.open shows, so their members are listed. Those with * hold none.
var pythonModules = []module{
	{"math", "*"}, {"itertools", "*"}, {"binascii", "*"}, {"zlib", "*"}, {"unicodedata", "*"}, {"struct", "*"}, {"hashlib", "*"},
	{"decimal", "Decimal getcontext ROUND_HALF_UP"}, {"errno", "*"}, {"heapq", "*"}, {"bisect", "*"}, {"colorsys", "*"}, {"__future__", "*"},
	{"json", "load loads dump dumps JSONDecodeError JSONDecoder"}, {"json.decoder", "JSONDecodeError"},
	{"sys", `stdin stdout stderr exit version version_info platform executable prefix base_prefix maxsize getsizeof byteorder
		float_info getdefaultencoding getrecursionlimit setrecursionlimit`},
	{"sys.path", ""}, {"os", "getcwd getpid getuid cpu_count sep linesep pathsep name"}, {"os.environ", ""},
	{"os.path", "join basename dirname splitext split abspath normpath relpath realpath isabs expanduser commonpath sep"},
	{"re", `compile search match fullmatch findall finditer sub subn split escape error I M S X A IGNORECASE MULTILINE DOTALL
		VERBOSE ASCII UNICODE`},
	{"collections", "Counter defaultdict OrderedDict deque namedtuple"}, {"functools", "reduce partial lru_cache cache cmp_to_key"},
	{"datetime", "datetime date time timedelta timezone UTC"}, {"zoneinfo", "ZoneInfo"}, {"calendar", "monthrange isleap timegm"},
	{"time", "time time_ns sleep perf_counter monotonic strftime strptime gmtime localtime mktime ctime"},
	{"base64", "b64encode b64decode urlsafe_b64encode urlsafe_b64decode b32encode b32decode"}, {"uuid", "uuid4 uuid5 UUID"},
	{"random", "random randint randrange choice choices sample shuffle seed uniform gauss Random"},
	{"secrets", "token_hex token_urlsafe token_bytes choice"}, {"hmac", "new compare_digest"}, {"fractions", "Fraction"},
	{"statistics", "mean median mode stdev pstdev variance quantiles"}, {"operator", "itemgetter add mul"}, {"copy", "copy deepcopy"},
	{"string", "ascii_letters ascii_lowercase ascii_uppercase digits hexdigits punctuation printable whitespace"},
	{"textwrap", "dedent indent wrap fill shorten"}, {"pprint", "pprint pformat pp"}, {"html", "escape unescape"},
	{"difflib", "unified_diff ndiff SequenceMatcher get_close_matches"}, {"shlex", "split quote join"}, {"fnmatch", "fnmatch filter"},
	{"csv", "reader writer DictReader DictWriter"}, {"io", "StringIO BytesIO"}, {"gzip", "compress decompress"},
	{"tomllib", "load loads TOMLDecodeError"}, {"tomli", "load loads"}, {"yaml", "safe_load safe_load_all safe_dump dump YAMLError"},
	{"ast", "literal_eval dump walk unparse FunctionDef AsyncFunctionDef ClassDef Import ImportFrom Call Name Assign"},
	{"typing", "Any Optional Union List Dict Tuple Set"}, {"types", "SimpleNamespace"}, {"traceback", "print_exc format_exc"},
	{"platform", "python_version machine release platform"}, {"importlib", ""}, {"importlib.metadata", "version"},
	{"urllib", ""}, {"urllib.parse", "urlparse urlsplit urljoin urlencode parse_qs parse_qsl quote quote_plus unquote unquote_plus"},
	{"xml", ""}, {"xml.etree", ""}, {"xml.etree.ElementTree", "fromstring tostring"}, {"py_compile", ""},
	{"pathlib", ""}, {"pathlib.Path", "home cwd"}, {"glob", ""}, {"shutil", "which"}, {"tempfile", "gettempdir"},
}

// pythonRefused is the rest of the standard library, and well-known packages that exist to reach out.
const pythonRefused = `abc aifc annotationlib antigravity argparse array asynchat asyncio asyncore atexit audioop bdb builtins bz2 cProfile
	cgi cgitb chunk cmath cmd code codecs codeop commands compileall compression concurrent configparser contextlib contextvars copyreg
	crypt ctypes curses dataclasses dbm dis distutils doctest email encodings ensurepip enum faulthandler fcntl filecmp fileinput ftplib
	gc genericpath getopt getpass gettext graphlib grp http httplib idlelib imaplib imghdr imp inspect ipaddress keyword lib2to3 linecache
	locale logging lzma mailbox mailcap marshal mimetypes mmap modulefinder msilib msvcrt multiprocessing netrc nis nntplib nt ntpath
	nturl2path numbers opcode optparse ossaudiodev pdb pickle pickletools pipes pkgutil plistlib poplib posix posixpath profile pstats pty
	pwd pyclbr pydoc pydoc_data pyexpat queue quopri readline reprlib resource rlcompleter runpy sched select selectors shelve signal site
	smtpd smtplib sndhdr socket socketserver spwd sqlite3 sre_compile sre_constants sre_parse ssl stat stringprep subprocess sunau
	symtable sysconfig syslog tabnanny tarfile telnetlib termios test this threading timeit tkinter token tokenize trace tracemalloc tty
	turtle turtledemo unittest urllib2 uu venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib xmlrpc zipapp zipfile
	zipimport requests httpx urllib3 aiohttp pycurl websocket websockets grpc paramiko fabric invoke sh plumbum pexpect psutil boto3
	botocore google azure kubernetes docker git github openai anthropic stripe twilio slack_sdk huggingface_hub psycopg psycopg2 asyncpg
	pymysql MySQLdb pymongo redis sqlalchemy duckdb dotenv keyring pip setuptools twine cffi dill joblib cloudpickle playwright selenium`

const pythonAssigns = "= += -= *= /= //= %= **= &= |= ^= <<= >>= @="

func readPython(r *reader) {
	if !r.split("and as assert await del elif else except for from if import in is lambda not or raise return while with yield",
		r.pythonToken) {
		return
	}
	p := newProgram(r, pythonModules, "open print str sorted list len type", pythonRefuses)
	for i, inClass := 0, false; i < len(p.tokens); i++ {
		inClass = inClass || p.is(i, "class")
		if p.is(i, "import from") && !p.declared[i] && (p.is(i, "import") || i == 0 || p.is(i-1, "; :")) {
			p.require(!inClass) // It would make a module an attribute.
			p.pythonImport(i)
		}
	}
	p.pythonBindings()
	p.findShared()
	for i := 0; i < len(p.tokens); i++ {
		t := p.tokens[i]
		if t.kind != name || p.declared[i] || p.key(i) {
			continue
		}
		p.require(!strings.HasPrefix(t.text, "__") || has("__name__ __version__ __file__ __doc__", t.text) ||
			t.text == "__init__" && p.is(i-1, "def"))
		switch member, next := p.qualified(i); {
		case member != "":
			p.pythonCall(member, i, next)
			i = next - 1
		case p.free(i):
			p.require(!pythonRefuses(t.text) && (!p.is(i, "SyntaxError IndentationError TabError") || p.is(i-1, "except")))
			p.require(t.text != "file" || p.bindings["file"] != nil && !p.is(i+1, "(")) // Python 2's open.
		default:
			p.pythonMethod(i)
		}
	}
}

func (r *reader) pythonToken() bool {
	prefix := r.word()
	switch after := r.rest[len(prefix):]; {
	case r.skip("\\\n"):
	case r.comes("#"):
		comment := strings.ToLower(r.line())
		declares := strings.Contains(comment, "coding:") || strings.Contains(comment, "coding=")
		r.require(!declares || len(r.tokens) > 2 || strings.Count(comment, "coding") == 1 && strings.Contains(comment, "coding: utf-8"))
	case r.open < 0 && r.skip("\n"):
		if len(r.tokens) > 0 {
			r.emit(symbol, ";")
		}
	case after != "" && (after[0] == '"' || after[0] == '\'') &&
		(prefix == "" || has("r b u f t rb br rf fr rt tr", strings.ToLower(prefix))):
		r.take(len(prefix))
		quote, opener := r.take(1), ""
		if r.skip(quote + quote) {
			quote += quote + quote
		}
		if strings.ContainsAny(prefix, "fF") {
			opener = "{"
		}
		r.require(!strings.ContainsAny(prefix, "tT"))
		r.quoted(quote, strings.ContainsAny(prefix, "rR"), opener, r.pythonField)
	default:
		return false
	}
	return true
}

// pythonField reads an f-string's {code!r:format}. The format may hold fields too.
func (r *reader) pythonField() {
	r.code("}!:")
	for r.rest != "" && !r.skip("}") {
		switch {
		case r.comes("'\"\\\n"):
			r.stop()
		case r.skip("{"):
			r.emit(symbol, ",")
			r.code("}!:")
			r.require(r.skip("}"))
		case r.take(1) != "" && !r.is(r.last(), ","):
			r.emit(symbol, ",") // The text is no longer the value alone.
		}
	}
}

func (p *program) pythonImport(start int) {
	i, from := start+1, ""
	dotted := func() string {
		var parts []string
		for p.is(i, ". ...") || p.at(i).kind == name && !p.is(i, "import") && (len(parts) == 0 || p.is(i-1, ". ...")) {
			parts = append(parts, p.at(i).text)
			i++
		}
		return strings.Join(parts, "")
	}
	if p.is(start, "from") {
		from = dotted()
		i++
	}
	for more := true; more; more = p.is(i, ",") && !p.is(i+1, ")") {
		if p.is(i, ", (") {
			i++
		}
		local := i
		imported := dotted()
		source, meaning := imported, p.at(local).text
		if p.is(i, "as") {
			local, meaning, i = i+1, imported, i+2
		}
		if from != "" {
			source, meaning = from, from+"."+imported
		}
		root, _, _ := strings.Cut(source, ".")
		p.require(imported != "" && len(meaning) < maxPath && !strings.HasPrefix(root, "_") || root == "__future__")
		if p.Unknown {
			return
		}
		if _, known := p.module(root); known {
			_, known = p.module(source)
			p.require(known)
			p.alias(local, meaning)
		} else {
			p.require(!has(pythonRefused, root) && !slices.ContainsFunc(strings.Split(strings.TrimPrefix(imported, "_"), "."), pythonReaches))
			p.Imports = append(p.Imports, source)
			p.bind(local, binding{})
		}
	}
	for ; start < i; start++ {
		p.declared[start] = true
	}
}

func pythonRefuses(builtin string) bool {
	return has("eval exec execfile compile getattr setattr delattr globals locals vars breakpoint help license reload", builtin)
}

// pythonReaches reports whether an attribute, of whatever object, leads to the interpreter or the system.
func pythonReaches(attribute string) bool {
	return strings.HasPrefix(attribute, "_") && !has("__name__ __version__ __file__ __doc__", attribute) ||
		has(`gi_frame cr_frame ag_frame tb_frame f_globals f_locals f_builtins f_back gi_code cr_code ag_code mro os sys subprocess
			builtins shutil socket importlib requests system popen environ getenv eval exec urlopen format_map`, attribute)
}

func (p *program) pythonBindings() {
	statement := 0 // Where the targets of the next assignment start.
	until := func(i int, ends string) int {
		for p.at(i).kind != none && !p.is(i, ends) && !p.is(i, "; ) ] }") && p.spend(1) {
			i = p.next(i)
		}
		return i
	}
	for i, t := range p.tokens {
		switch {
		case p.declared[i]:
		case t.parent < 0 && p.is(i, "; :"):
			if p.is(i, ":") && p.at(i-1).start == statement && p.at(i-1).value && !p.is(i+1, ";") {
				p.bindAll(statement, i, binding{}) // It has an annotation.
			}
			p.require(!p.is(statement, "case") || !p.is(i, ":")) // Patterns bind names and read attributes.
			statement = i + 1
		case t.parent < 0 && p.is(i, pythonAssigns):
			b := binding{}
			if t.text == "=" {
				b.at = i + 1
			}
			p.bindAll(statement, i, b)
			statement = i + 1
		case p.is(i, ":="):
			p.bind(i-1, binding{})
		case p.is(i, "for"):
			in := until(i+1, "in")
			b := binding{at: in + 1, ends: ":", each: true}
			if t.parent >= 0 {
				b.ends = "if for"
			}
			p.bindAll(i+1, in, b)
		case p.is(i, "as"):
			b := binding{}
			if item := p.at(i - 1).start; p.is(item-1, "with") {
				b = binding{at: item, ends: "as"}
			}
			p.bindAll(i+1, until(i+1, ": ,"), b)
		case p.is(i, "lambda"):
			p.parameters(i+1, until(i+1, ":"))
		case p.is(i, "def class"):
			p.bind(i+1, binding{})
			p.require(p.is(i+2, "( :"))
			p.parameters(i+3, p.at(i+2).pair)
		}
	}
}

func (p *program) parameters(from, to int) {
	for i := from; i < to && p.spend(1); i = p.next(i) {
		p.require(!p.is(i, "lambda")) // Its colon would be taken for the end.
		if p.at(i).kind == name && (i == from || p.is(i-1, ", *")) {
			p.bind(i, binding{})
		}
	}
}

// pythonOptions returns a call's arguments, if none is spread, changes which file is meant, or is a callback.
func (p *program) pythonOptions(open int) []int {
	args := p.arguments(open)
	for n, i := range args {
		harmless := p.key(i) && p.is(i, "mode encoding errors newline exist_ok parents recursive missing_ok ignore_errors doraise")
		p.require(harmless || n < 2 && !p.key(i) && !p.is(i, "*"))
	}
	p.require(p.is(open, "("))
	return args
}

func (p *program) pythonCall(member string, i, open int) {
	switch {
	case has("print str sorted list len", member) || p.harmless(member) || strings.HasSuffix(member, ".__version__"):
	case member == "type": // A file's type opens files.
		end := p.next(open)
		p.require(p.is(open, "(") && len(p.arguments(open)) == 1 && !p.is(open+1, "*") &&
			(p.printed(i, end) || p.is(end, "== != is in") || p.is(end, ".") && p.is(end+1, "__name__")))
	case member == "pathlib.Path":
		p.require(p.is(open, "("))
	case member == "ast.parse": // A syntax error shows a line of whichever file it names.
		p.require(len(p.pythonOptions(open)) == 1)
	case member == "sys.path":
		p.require(p.printed(i, open))
	case has("tempfile.mkdtemp tempfile.TemporaryDirectory", member): // The latter's object would remove any folder that it is given.
		p.require(member == "tempfile.mkdtemp" || p.is(i-1, "with") && p.is(p.next(open), "as"))
		folder, _ := p.result(member, open)
		p.use(&p.Writes, folder)
	case has("sys.path.insert sys.path.append", member):
		args := p.pythonOptions(open)
		p.useArgument(&p.Imports, args, max(len(args), 1)-1)
		p.require(!p.ReadsArgs)
	case member == "py_compile.compile":
		args := p.pythonOptions(open)
		p.require(len(args) < 2 || p.key(args[1]))
		p.useArgument(&p.Reads, args, 0)
	case has("open io.open gzip.open", member):
		args := p.pythonOptions(open)
		for _, list := range p.pythonMode(args[min(1, len(args)):]) {
			p.useArgument(list, args, 0)
		}
	default:
		if p.is(open, "(") {
			p.pythonOptions(open)
		}
		p.call(member, open)
	}
}

// pythonMode returns the lists that a file belongs in, given the arguments of open that follow the path.
func (p *program) pythonMode(args []int) []*[]string {
	mode := "r"
	for n, i := range args {
		if p.key(i) && p.is(i, "mode") {
			i += 2
		} else if n > 0 || p.key(i) {
			continue
		}
		p.require(p.at(i).kind == literal && p.is(i+1, ", )"))
		mode = p.at(i).text
	}
	switch {
	case strings.Contains(mode, "+"):
		return []*[]string{&p.Reads, &p.Writes}
	case strings.ContainsAny(mode, "wax"):
		return []*[]string{&p.Writes}
	}
	return []*[]string{&p.Reads}
}

// pythonMethod judges an attribute. Any object may be a Path, so a method with the name of one of Path's needs a known receiver.
func (p *program) pythonMethod(i int) {
	method, args := p.at(i).text, p.arguments(i+1)
	spread := slices.ContainsFunc(args, func(i int) bool { return p.is(i, "* target") && (p.is(i, "*") || p.key(i)) })
	var lists []*[]string
	switch {
	case method == "format": // Its fields can follow attributes.
		p.require(p.at(i-2).kind == literal && !p.at(i-3).value && !followsAttributes(p.at(i-2).text))
	case method == "replace" && p.is(i+1, "(") && !spread && (len(args) > 1 || p.key(i+2)): // Of text or a date.
	case method == "copy" && p.is(i+1, "(") && len(args) == 0:
	case has("read_text read_bytes", method):
		lists = append(lists, &p.Reads)
	case has("write_text write_bytes touch mkdir unlink rmdir", method):
		lists = append(lists, &p.Writes)
	case has("exists is_file is_dir is_symlink stat lstat iterdir glob rglob", method):
		lists = append(lists, &p.Lists)
	case method == "open":
		lists = p.pythonMode(p.pythonOptions(i + 1))
	default: // An AttributeError's obj and a Path's parser may be modules, and a SyntaxError reads its filename.
		p.require(!pythonReaches(method) && !has("obj parser pathmod filename", method) &&
			!has("rename replace copy copy_into move move_into chmod lchmod symlink_to hardlink_to link_to walk", method))
	}
	for _, list := range lists {
		receiver, next := p.chain(p.at(i).start, i-1)
		p.require(next == i-1 && p.is(i+1, "("))
		if has("glob rglob", method) {
			receiver, _ = p.chain(p.at(i).start, i)
			receiver.many = false
		}
		p.use(list, receiver)
	}
}

func followsAttributes(format string) bool {
	for _, field := range strings.Split(format, "{")[1:] {
		if !strings.ContainsAny((strings.TrimLeft(field, wordBytes) + "}")[:1], "}:!") {
			return true
		}
	}
	return false
}
