package does

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/shell"
)

var (
	secretName = lazy(`TOKEN($|_)|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|APIKEY|_(KEY|SK|PAT|PASS|PWD|AUTH|DSN|COOKIE|SESSION)$|_KEY_|` +
		`(DATABASE|DB|REDIS|MONGO|POSTGRES|MYSQL|DIRECT)\w*_UR[LI]$|CONNECTION_STRING|WEBHOOK|` +
		`(?i:\w_(token|secret|password|api_key)$|authtoken)`)
	// steering matches the variables that change what a program runs or where it sends, once they are exported.
	steering = lazy(`(?i)(SHELL|OPTS|OPTIONS|OPT|FLAGS|RCFILE|CMD|COMMAND|WRAPPER|RUNNER|PROGRAM|STARTUP|ASKPASS|BROWSER|` +
		`REGISTRY|SYSTEM_PYTHON|SYSTEM_PACKAGES|PIP_USER|INDEX|INDEX_URL|SOCK|CONTEXT|PROFILE|LIB|PGHOST|GH_HOST|ENDPOINT_URL|` +
		`(WGET|CURL|INPUT)RC)$|CONFIG|SSL_|TLS_|^CURL_|` +
		`^(CC|CXX|LD|AR|MAKE|MAKEFILES|RUSTC|GOENV)$`)
	// everyday matches settings of those that do no more than a project's own code could.
	everyday = lazy(`^((PYTHON\w+|NODE_(PATH|ENV|NO_WARNINGS|DEBUG)|(RUST|RUSTDOC|C|CXX|CPP|LD|CGO_C|CGO_LD)FLAGS|` +
		`GIT_((AUTHOR|COMMITTER)_\w+|EDITOR|SEQUENCE_EDITOR|PAGER|TERMINAL_PROMPT|TRACE|MERGE_AUTOEDIT)|AWS_(DEFAULT_)?REGION|` +
		`DOCKER_BUILDKIT)=(?s:.*)|NODE_OPTIONS=(--(max|experimental-vm|no-|trace|openssl|enable-source)[\w=-]* ?)*|` +
		`GOFLAGS=(-(mod|tags|count|buildvcs|trimpath)[\w=,]* ?)*|(CC|CXX)=(gcc|g\+\+|clang|clang\+\+)|(AWS_PAGER|IFS)=|BROWSER=none)$`)
	database = lazy(`^(DATABASE|DB|REDIS|MONGO|POSTGRES|MYSQL)\w*(URL|URI|HOST)=(?:\w+://(?:[^@/]*@)?)?([^:/]*)`)
)

// variables adds what the command does by those that it sets and expands.
func (s *step) variables() {
	if !among("test [ [[", s.Name) && slices.ContainsFunc(s.Inherits, secretName().MatchString) {
		s.do(Reveals, anywhere)
	}
	for _, w := range s.Assigns {
		name, _, _ := strings.Cut(w.String(), "=")
		// A project's own program is often tried with a scratch home.
		isScratch := (among("HOME TMPDIR", name) || strings.HasPrefix(name, "XDG_")) && s.Only(Builds)
		if !isScratch && (name != "AWS_PROFILE" || !s.Only(Queries)) {
			s.assign(w, s.Words != nil)
		}
	}
}

// assign judges a word of the form NAME=value. One that is not exported matters only if the variable already was.
func (s *step) assign(w shell.Word, exported bool) {
	text := w.String()
	name, value, _ := strings.Cut(text, "=")
	switch m := database().FindStringSubmatch(text); {
	case everyday().MatchString(text) && !among("PYTHONSTARTUP PYTHONINSPECT PYTHONHOME", name), name == "PATH" && isPlainPath(s, value):
	case shell.Steers(name) || exported && steering().MatchString(name):
		s.harm(Unknown)
		s.Acts[len(s.Acts)-1].Subject = "with such a variable set, a command"
	case m != nil && exported && !among("localhost 127.0.0.1 file sqlite", m[3]) && m[3] != "":
		s.do(Sends, anywhere)
		s.reach(parseURL(shell.Literal(m[3], false)))
	}
}

// isPlainPath reports whether a value for PATH just adds folders of installed programs.
func isPlainPath(s *step, value string) bool {
	const unknown = "$?" // as a Word shows it
	if strings.Count(value, unknown) > 1 || strings.Contains(value, unknown) && !slices.Contains(s.Inherits, "PATH") {
		return false
	}
	for folder := range strings.SplitSeq(value, ":") {
		if folder != unknown && !isInstalled(shell.Literal(strings.Replace(folder, "$HOME", "~", 1)+"/x", false)) {
			return false
		}
	}
	return true
}

func (s *step) set(arguments) {
	switch {
	case len(s.Words) == 1:
		s.do(Reveals, anywhere)
	case s.may("-k") || slices.ContainsFunc(s.Words, func(w shell.Word) bool { return w.String() == "keyword" }):
		s.unknown() // Any later word may then be an assignment.
	default:
		s.do(Reads)
	}
}

func (s *step) export(args arguments) {
	s.do(Reads)
	if args == nil || s.may("-p") {
		s.do(Reveals, anywhere)
	}
	for _, a := range args {
		s.assign(a.Word, true)
	}
}

func (s *step) env(arguments) {
	if s.Wraps() {
		s.do(Reads)
	} else {
		s.do(Reveals, anywhere)
	}
}

func (s *step) printenv(args arguments) {
	if args == nil || slices.ContainsFunc(args, func(a shell.Argument) bool { return !a.Known() || secretName().MatchString(a.String()) }) {
		s.do(Reveals, anywhere)
	} else {
		s.do(Reads)
	}
}
