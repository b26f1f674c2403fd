package does

import (
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/rules/script"
	"github.com/bridle/bridle/internal/rules/shell"
)

// inline adds what a script does that is written out in some words.
func (s *step) inline(language script.Language, words ...shell.Word) script.Script {
	var lines []string
	known := words != nil
	for _, w := range words {
		code, ok := w.Code()
		lines, known = append(lines, code), known && ok
	}
	code := strings.Join(lines, "\n")
	found := script.Script{Unknown: true}
	s.reading.scripts += len(code)
	if s.reading.scripts <= shell.MaxBytes { // One here-document may be given to many commands.
		found = script.Read(language, code)
	}
	s.do(Reads, s.literals(found.Lists)...)
	s.look(s.literals(found.Reads)...)
	for _, name := range found.Writes {
		// What is read and then written is a file, and an edit of it. Awk and sed can write nothing but files.
		if slices.Contains(found.Reads, name) && !strings.Contains(name, "*") || language == script.Awk || language == script.Sed {
			s.change(Writes, s.literals([]string{name})...)
		} else {
			s.scratch(s.literals([]string{name}))
		}
	}
	switch {
	case !known || found.Unknown || found.Imports != nil && telling().MatchString(code):
		s.unknown()
	case found.Imports != nil:
		s.do(Builds, s.Folders...)
		if saving().MatchString(code) {
			s.do(Writes, s.literals(slices.DeleteFunc(slices.Clone(found.Mentions), isRelative))...)
		}
	default:
		return found
	}
	s.open(s.literals(found.Mentions)...)
	return found
}

// A script that imports other code runs it, as a project's own script does. It is judged like one, by its words.
var telling = lazy(`(?i)://|secret|passw|credential|api_?key|_key\b|\b_?token\b|_token\b|\bsettings\.|env\b|` +
	`deploy|publish|upload|push_|send|smtp|\bclient\b|connect|execute|commit|drop|delete|\.remove\(|` +
	`destroy|truncate|flush|purge|wipe|reset`)

// saving matches what may have a library write to a path that the script names.
var saving = lazy(`(?i)\bto_|save|write|dump\b|export`)

func isRelative(name string) bool {
	return !strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "~/")
}

// scratch takes files that a script changes. How it does is not known, so outside temporary folders it may lose work.
func (s *step) scratch(files []shell.File) {
	for _, f := range files {
		if !f.Unresolved && s.reading.frame.Disposable(s.reading.frame.Locate(f.Path)) && !s.reading.moved {
			s.change(Writes, f)
		} else {
			f.Effect = shell.Removes
			s.change(Discards, f)
		}
	}
}

func (s *step) literals(names []string) (files []shell.File) {
	for _, name := range names {
		files = append(files, s.Files(shell.Literal(name, true))...)
	}
	return files
}

// before returns the values of some options that come before the first operand, after which they would be the script's own.
func (s *step) before(names string, args arguments) (values []shell.Word) {
	for _, o := range s.values(names) {
		if at := slices.IndexFunc(args, func(a shell.Argument) bool { return !a.Maybe }); at < 0 || o.Place < args[at].Place {
			values = append(values, o.Value)
		}
	}
	return values
}

func (s *step) python(args arguments) {
	modules := s.before("-m", args)
	if modules == nil || s.values("-c -m")[0].Name == "-c" {
		s.interpret(script.Python, "-c", args)
		return
	}
	switch module := strings.ToLower(modules[0].String()); {
	case table()[module] != nil:
		s.lookUp(module, args)
	case !modules[0].Known() || among(outwardModules, strings.Split(module, ".")[0]):
		s.unknown()
	default: // One of the project's own.
		s.build()
		s.command(modules[0], args)
	}
}

// outwardModules are those that come with Python or a cloud's tools, and can be run to reach the network or to run other code.
const outwardModules = "http smtplib ftplib imaplib poplib telnetlib urllib webbrowser xmlrpc code pdb runpy trace profile " +
	"asyncio pickle zipfile tarfile sqlite3 ensurepip awscli azure httpie keyring dotenv"

// interpret is for an interpreter that takes code after some options, from a here-document, or from a file.
func (s *step) interpret(language script.Language, options string, args arguments) {
	code := s.before(options, args)
	if code == nil && s.Document != nil && (len(args) == 0 || args[0].String() == "-") {
		code, args = []shell.Word{*s.Document}, args[min(1, len(args)):]
	}
	switch {
	case code == nil && args == nil && s.may("-V -v"), code == nil && language != script.Python && s.before("-c --check", args) != nil:
		s.look(s.Operands...)
		return
	case code == nil && s.may("--test") && language == script.JavaScript:
		s.build()
		return
	case code == nil:
		s.runs(args)
		return
	case !s.allListed() || s.may("-r --require --import --env-file"):
		s.unknown()
	}
	found := s.inline(language, code...)
	filters := language == script.Perl || language == script.Ruby
	switch {
	case filters && s.may("-i"):
		s.change(Writes, s.whole(args)...)
	case filters || found.ReadsArgs:
		s.look(s.whole(args)...)
	}
	// Perl opens an operand that ends in a bar as a command.
	if language == script.Perl && slices.ContainsFunc(args, func(a shell.Argument) bool { return strings.ContainsAny(a.String(), "|<>") }) {
		s.unknown()
	}
}

// filter is for a program that takes its script after some options or else as its first operand, and then files.
func (s *step) filter(language script.Language, options string, args arguments) (files []shell.File) {
	var code []shell.Word
	for _, o := range s.values(options) {
		code = append(code, o.Value)
	}
	if code == nil && len(args) > 0 {
		code, args = []shell.Word{args[0].Word}, args[1:]
	}
	if !s.allListed() {
		s.unknown()
	}
	s.inline(language, code...)
	return s.whole(args)
}

func (s *step) awk(args arguments) {
	s.look(s.filter(script.Awk, "-e --source", args)...)
}

func (s *step) sed(args arguments) {
	inPlace := s.may("-i -I --in-place")
	if inPlace && len(args) > 1 && (args[0].String() == "" || among(".bak .orig .tmp", args[0].String())) {
		args = args[1:] // On macOS the ending for backups is a word of its own.
	}
	files := s.filter(script.Sed, "-e --expression", args)
	switch {
	case slices.ContainsFunc(s.values("-i --in-place"), func(o shell.Option) bool { return strings.Contains(o.Value.String(), "/") }):
		s.unknown() // The backup goes to another folder.
	case inPlace:
		s.change(Writes, files...)
	default:
		s.look(files...)
	}
}

func (s *step) jq(args arguments) {
	// These take a name and then one more word, which for the last two is a file.
	for _, o := range s.values("--arg --argjson --slurpfile --rawfile") {
		at := slices.IndexFunc(args, func(a shell.Argument) bool { return a.Place == o.Place+1 })
		if at < 0 {
			s.unknown()
			return
		}
		if strings.HasSuffix(o.Name, "file") {
			s.look(s.whole(args[at : at+1])...)
		}
		args = slices.Delete(slices.Clone(args), at, at+1)
	}
	if s.name == "yq" && among("e eval eval-all ea", first(args).String()) {
		args = args[1:]
	}
	if len(args) == 0 || len(args) == 1 && s.name == "yq" && strings.Contains(first(args).String(), ".y") {
		args = append(arguments{{Word: shell.Literal(".", false)}}, args...)
	}
	if files := s.filter(script.Jq, "", args); s.may("-i --inplace") {
		s.change(Writes, files...)
	} else {
		s.look(files...)
	}
}

var localDatabase = lazy(`^\w+://([^@/]*@)?(localhost|127\.0\.0\.1)(:\d+)?(/\w*)?$`)

// sql is for a database's client. The first two open a file, and the others a server.
func (s *step) sql(args arguments) {
	inFile := among("sqlite3 duckdb", s.name)
	var code []shell.Word
	for _, o := range s.values("-c -cmd --command -e --execute") {
		code = append(code, o.Value)
	}
	for i := 1; inFile && i < len(args); i++ {
		code = append(code, args[i].Word)
	}
	if s.Document != nil {
		code = append(code, *s.Document)
	}
	if !s.allListed() || s.Feeders != nil && code == nil {
		s.unknown()
	}
	var database []shell.File
	if inFile && len(args) > 0 && first(args).String() != ":memory:" {
		database = s.whole(args[:1])
	}
	found := s.inline(script.SQL, code...)
	switch {
	case inFile && found.Changes:
		s.scratch(database)
	case inFile:
		s.look(database...)
	case found.Changes:
		s.harm(Discards)
	default:
		s.do(Queries)
	}
	for _, o := range s.values("-h --host") {
		args = append(slices.Clip(args), shell.Argument{Word: shell.Literal("sql://"+o.Value.String(), false)})
	}
	for _, o := range s.values("-d --dbname") {
		args = append(slices.Clip(args), shell.Argument{Word: o.Value})
	}
	for _, a := range args {
		if !inFile && (!a.Known() || strings.ContainsAny(a.String(), ":=")) && !localDatabase().MatchString(a.String()) {
			s.do(Sends, anywhere)
			s.reach(address{})
		}
	}
}
