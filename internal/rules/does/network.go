package does

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/shell"
)

// guardedPorts are Bridle's usual ones, and those on which Docker, Kubernetes and Vault give away the machine or its secrets.
const guardedPorts = "8470 8471 2375 2376 6443 8200 10250"

// webAddress matches a URL whose host every client reads alike.
var webAddress = lazy(`^(?i:https?://)?([A-Za-z0-9.-]+|\[::1\])(?::([1-9]\d*))?(?:[/?#]|$)`)

// An address is where a command connects. The host is empty if that is unknown.
type address struct{ host, port string }

func parseURL(w shell.Word) address {
	m := webAddress().FindStringSubmatch(w.String())
	if m == nil || w.Loose() {
		return address{}
	}
	return address{strings.ToLower(m[1]), m[2]}
}

func (r *reading) isLoopback(a address) bool {
	return isLocal(a.host) && !r.guards(a.port)
}

func isLocal(host string) bool {
	return among("localhost 127.0.0.1 0.0.0.0 [::1] ::1", host) || strings.HasSuffix(host, ".localhost")
}

func (r *reading) guards(port string) bool {
	return among(guardedPorts, port) || slices.Contains(r.host.Ports, port)
}

// isPublic reports whether a host has a name that anybody could look up. A private one may hand out credentials to whoever asks.
func (r *reading) isPublic(a address) bool {
	_, notNumeric := netip.ParseAddr(a.host)
	last := strings.TrimPrefix(path.Ext(a.host), ".")
	return notNumeric != nil && last != "" && last[0] >= 'a' && !among("local localhost internal lan home corp", last) && !r.guards(a.port)
}

func (s *step) reach(a address) {
	switch {
	case s.reading.guards(a.port): // What listens there can reach anywhere.
		a.host = ""
	case isLocal(a.host):
		a.host = "localhost"
	}
	s.Addresses = append(s.Addresses, a.host)
}

// Options of curl and wget. One that the shell package does not list for them may send the request elsewhere.
const (
	dataOptions = "-d --data --data-raw --data-binary --data-ascii --data-urlencode --json -F --form --form-string " +
		"--post-data --body-data"
	uploadOptions = "-T --upload-file --post-file --body-file -b --cookie"
	outputOptions = "-o --output --output-dir -D --dump-header -c --cookie-jar --output-document -P --directory-prefix"
)

var plainHeader = lazy(`(?i)^(accept[a-z-]*|content-type|user-agent|cache-control|range|x-github-api-version):[^$]*$`)

// request is for curl and wget. Anything may be asked of a server of one's own on loopback. Of any other, just a plain GET fetches.
func (s *step) request(args arguments) {
	carries := s.carries()
	for _, o := range s.values("--url") {
		args = append(slices.Clip(args), shell.Argument{Word: o.Value})
	}
	if !s.allListed() || args == nil {
		s.harm(Sends)
		s.reach(address{})
	}
	for _, a := range args {
		to := parseURL(a.Word)
		s.reach(to)
		if s.reading.isLoopback(to) || s.reading.isPublic(to) && !carries && !strings.Contains(a.Pattern(), wild.Any) {
			s.do(Fetches)
			continue
		}
		s.do(Sends, anywhere)
		if name, isFile := strings.CutPrefix(strings.ToLower(a.String()), "file:"); isFile {
			s.read(s.Files(shell.Literal(a.String()[len(a.String())-len(name):], true))...)
		}
	}
	acts := len(s.Acts)
	s.saves(args)
	isFar := func(host string) bool { return host != "localhost" }
	s.reading.downloaded = s.reading.downloaded || (len(s.Acts) > acts || s.Redirects != nil) && slices.ContainsFunc(s.Addresses, isFar)
}

// carries notes the files that a request takes along, and reports whether it is more than a GET with everyday headers.
func (s *step) carries() (more bool) {
	var places []int
	for _, o := range s.Options() {
		text := o.Value.String()
		isJSON := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
		mayNameFile := !isJSON && (o.Value.Is(wild.Any+"@"+wild.Any) != cond.False || strings.Contains(text, "=<"))
		switch {
		case among(uploadOptions, o.Name), among(dataOptions, o.Name) && mayNameFile,
			among("-H --header -w --write-out", o.Name) && o.Value.Is("@"+wild.Any) != cond.False:
			places, more = append(places, o.Place), true
		case among(dataOptions, o.Name), among("-u --user", o.Name), among("-H --header", o.Name) && !plainHeader().MatchString(text),
			among("-X --request --method", o.Name) && !among("GET HEAD", text), among("-A --user-agent -e --referer", o.Name) && !o.Value.Known():
			more = true
		}
		if among("-w --write-out", o.Name) && strings.Contains(text, "%output") {
			s.unknown()
		}
	}
	if places != nil {
		s.look(s.operandsAt(places...)...)
	}
	return more
}

// saves notes the files that a request writes.
func (s *step) saves(urls arguments) {
	byName := s.may("-O --remote-name")
	outputs := s.values(outputOptions)
	if s.name == "wget" {
		outputs = s.values("-O -o --output-document -P --directory-prefix")
		byName = len(s.values("-O --output-document --spider")) == 0
	}
	for _, o := range outputs {
		if files := s.Files(o.Value); o.Value.String() != "-" && files != nil {
			s.change(Writes, files...)
		}
	}
	for i := 0; byName && i < len(urls); i++ {
		s.change(Writes, s.Files(shell.Literal("./"+path.Base(urls[i].String()), false))...)
	}
}

// probe is for a tool that just sees whether a host is there.
func (s *step) probe(arguments) {
	args := s.Arguments()
	hosts := []shell.Word{first(args)}
	if s.name == "pg_isready" {
		hosts = []shell.Word{shell.Literal("localhost", false)}
		for _, o := range s.values("-h --host") {
			hosts = append(hosts, o.Value)
		}
	}
	alone := s.allListed() && (len(args) == 1 || len(args) == 2 && among("nc ncat", s.name) || len(args) == 0 && s.name == "pg_isready")
	for _, w := range hosts {
		to := parseURL(w)
		s.reach(to)
		if alone && (s.reading.isLoopback(to) || s.reading.isPublic(to) && w.Known()) {
			s.do(Fetches)
		} else {
			s.harm(Sends)
		}
	}
}

// remotePath matches such as user@host:folder and scheme://user@host/folder.
var remotePath = lazy(`^(?:[a-z+]+://(?:[\w.-]+@)?([\w.-]+)(?::\d+)?(?:/|$)|(?:[\w.-]+@)?([\w.-]+):(?:[^/]|/[^/]|/?$))`)

// remotes notes the hosts in arguments that may be remote paths, and reports whether any may be.
func (s *step) remotes(args arguments) (found bool) {
	for _, a := range args {
		if m := remotePath().FindStringSubmatch(a.String()); m != nil {
			s.reach(address{host: m[1] + m[2]})
			found = true
		} else if !a.Known() && !strings.ContainsAny(a.String()[:1], "./~*") || strings.Contains(a.String(), "://") {
			s.reach(address{})
			found = true
		}
	}
	return found
}

// connects is for ssh and other programs that can carry anything. A key that one logs in with is used, and not shown.
func (s *step) connects(args arguments) {
	s.do(Sends, anywhere)
	keys := slices.DeleteFunc(s.values("-i -F -o"), func(shell.Option) bool { return !among("ssh scp sftp", s.name) })
	s.open(slices.DeleteFunc(slices.Clone(s.Operands), func(f shell.File) bool {
		return slices.ContainsFunc(keys, func(o shell.Option) bool { return o.Place == f.Word })
	})...)
	if s.name == "scp" {
		s.remotes(args)
	} else {
		at := slices.IndexFunc(args, func(a shell.Argument) bool { return !among("GET POST PUT PATCH DELETE HEAD", a.String()) })
		host := first(args[max(at, 0):]).String()
		s.reach(parseURL(shell.Literal(host[strings.LastIndex(host, "@")+1:], false)))
	}
	if !s.allListed() || s.may("-J -o -L -R -D -W -F") {
		s.reach(address{})
	}
}

func (s *step) rsync(args arguments) {
	switch {
	case s.remotes(args):
		s.harm(Sends)
	case slices.ContainsFunc(s.Words, func(w shell.Word) bool {
		return strings.HasPrefix(w.String(), "--del") || strings.HasPrefix(w.String(), "--remove")
	}):
		s.change(Discards, s.Operands...)
	default:
		s.writes(args)
	}
}

// pull is for git's commands that fetch. A remote that the repository has is the project's own, and one that is spelled out is not.
func (s *step) pull(args arguments) {
	s.do(Writes, s.Folders...)
	s.open(resolved(s.Operands)...)
	urls := slices.DeleteFunc(slices.Clone(args), func(a shell.Argument) bool {
		return a.Known() && !strings.Contains(a.String(), "://") && !strings.Contains(a.String(), "@") && a.Place != args[0].Place
	})
	if s.remotes(urls) {
		s.do(Fetches)
	}
	if slices.ContainsFunc(args, func(a shell.Argument) bool {
		return strings.HasPrefix(a.String(), "+") || strings.Contains(a.String(), "::")
	}) ||
		s.may("-f --force") {
		s.harm(Discards) // It may overwrite a branch.
	}
}

func (s *step) clone(args arguments) {
	if !s.allListed() || args == nil || strings.Contains(first(args).String(), "::") {
		s.unknown()
		return
	}
	if s.remotes(args[:1]) {
		s.do(Fetches)
	} else {
		s.look(s.whole(args[:1])...)
	}
	if len(args) > 1 {
		s.change(Writes, s.whole(args[1:])...)
	} else {
		s.do(Writes, s.Folders...)
	}
}

// downloads is for a forge's tool that saves what it fetches.
func (s *step) downloads(args arguments) {
	s.do(Queries)
	s.change(Writes, s.Operands...)
	if len(args) < 2 && !s.may("-D --dir -O --output") {
		s.do(Writes, s.Folders...)
	}
}

var mutation = lazy(`\b(mutation|subscription)\b`)

// api is for a forge's own client, which reads if its method is GET or it sends a GraphQL query.
func (s *step) api(args arguments) {
	fields, methods := s.values("-f -F --field --raw-field"), s.values("-X --method")
	endpoint := first(args).String()
	reads := !slices.ContainsFunc(methods, func(o shell.Option) bool { return !among("GET HEAD get", o.Value.String()) })
	if endpoint == "graphql" {
		reads = !slices.ContainsFunc(fields, func(o shell.Option) bool {
			query, known := o.Value.Code()
			return o.Value.Is("query="+wild.Any) != cond.False && (!known || mutation().MatchString(query))
		})
	} else if len(methods) == 0 {
		reads = len(fields) == 0 // With a field, the method is POST.
	}
	fromFile := slices.ContainsFunc(fields, func(o shell.Option) bool {
		return among("-F --field", o.Name) && strings.Contains(o.Value.String(), "=@")
	})
	oddHeader := slices.ContainsFunc(s.values("-H --header"), func(o shell.Option) bool {
		return !plainHeader().MatchString(o.Value.String())
	})
	switch {
	case strings.Contains(endpoint, "//") && !strings.HasPrefix(endpoint, "https://api.github.com/") || strings.HasPrefix(endpoint, "$"):
		s.harm(Sends)
		s.reach(parseURL(first(args)))
	case reads && !fromFile && !oddHeader && s.allListed() && len(args) == 1:
		s.do(Queries)
	default:
		s.harm(Publishes)
	}
}
