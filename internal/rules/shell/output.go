package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/bridle/bridle/internal/base/wild"
	"github.com/bridle/bridle/internal/rules/paths"
)

// nameGlob stands for a number, a hash, a date or a branch. As a glob it is no option, no dot file and in no other folder.
const nameGlob = "_" + wild.Star

var (
	someName   = Word{text: nameGlob}
	someNumber = Word{text: nameGlob, numeric: true}
	// toolFolder stands for one where a language keeps its packages, and numberedLine for what grep -n prints.
	toolFolder   = Word{text: "/opt/" + nameGlob}
	numberedLine = Word{text: gap, splits: true}
)

// output returns words that cover all that a command may print, or nil if that is unknown.
// input is the same for the command that is piped to it.
func (r *reader) output(c *Command, input []Word) []Word {
	if !r.follows || len(c.Words) == 0 || c.Words[0].text != c.Name || c.Assigns != nil ||
		slices.ContainsFunc(c.Words, func(w Word) bool { return w.splits }) {
		return nil
	}
	var operands []Word
	for _, a := range c.Arguments() {
		operands = append(operands, a.Word)
	}
	// only reports whether every option is among some.
	only := func(allowed string) bool {
		return !slices.ContainsFunc(c.Options(), func(o Option) bool { return !has(allowed, o.Name) && !isNumeral(o.Name) })
	}
	spelled := joined(c.Words).text
	switch name := c.Name; {
	case name == "pwd" && only("-L"):
		return r.workingFolder()
	case name == "mktemp" && only("-d -q -t --directory"):
		return madeTemporary(operands, c.gives("-t"))
	case name == "wc" && operands == nil && len(c.Options()) == 1 && only("-l -c -w"), name == "nproc",
		name == "lsof" && c.gives("-t") && c.gives("-i"),
		name == "grep" && c.gives("-c") && only("-c -i -v -E -F") && (len(operands) == 1 || len(operands) == 2 && operands[1].Known()):
		return []Word{someNumber}
	case name == "seq" && only("-w"), name == "cat" && len(operands) == 1 && strings.HasSuffix(operands[0].text, ".pid"),
		name == "cut" && slices.Equal(input, []Word{numberedLine}) && has("cut-d:-f1 cut-f1-d:", strings.ReplaceAll(spelled, " ", "")),
		slices.Contains(countsCores, spelled):
		return []Word{someNumber}
	case name == "grep" && c.gives("-n") && only("-n -i -E -F -m") && (len(operands) == 1 || len(operands) == 2 && operands[1].Known()):
		return []Word{numberedLine}
	case slices.ContainsFunc(printsFolder, func(start string) bool { return strings.HasPrefix(spelled+" ", start+" ") }):
		return []Word{toolFolder}
	case name == "pkg-config", strings.HasPrefix(spelled, "docker ps ") && c.gives("-q"),
		name == "kubectl" && (strings.Contains(spelled, "-o name") || strings.HasSuffix(spelled, ".metadata.name}")),
		name == "gh" && !strings.Contains(spelled, `"`) && has(".number .databaseId .nameWithOwner .headRefName", path.Ext(spelled)):
		return []Word{someName}
	case name == "date" && len(operands) == 1 && operands[0].text == "+%s":
		return []Word{someNumber}
	case name == "date" && len(operands) == 1 && isDateFormat(operands[0].text), has("whoami uname arch", name):
		return []Word{someName}
	case has("basename dirname", name) && only("") && operands != nil:
		return partOfPath(name, operands)
	case name == "git":
		return r.gitOutput(c, operands, only)
	case name == "find" && !slices.ContainsFunc(c.Words, func(w Word) bool { return has(findRuns+" -printf -ls", w.text) }):
		return listOf(foundBy(c.Words)...)
	case name == "ls" && only("-1 -t -r -d -S"):
		return listedByLs(operands, c.gives("-d"))
	case has("grep egrep rg", name) && (c.gives("-l -L --files-with-matches --files")):
		return searched(c, input)
	case has("head tail sort uniq cat", name) && operands == nil && only("-n -r -u -V -z"),
		has("grep egrep", name) && len(operands) == 1 && c.gives("-v") && only("-v -i -E -F"):
		return input
	case name == "tr" && len(operands) == 2 && operands[0].text == `\n` && has(`\0`, operands[1].text) && only(""):
		return input
	case name == "tr" && len(operands) == 1 && operands[0].text == " " && only("-d") && slices.Equal(input, []Word{someNumber}):
		return input
	case has("grep egrep", name) && len(operands) == 1 && operands[0].Known() && only("-i -E -F"):
		return picked(input, operands[0].text)
	case name == "xargs" && len(r.Commands) == c.index+2:
		return r.printed
	}
	return nil
}

var (
	countsCores  = []string{"sysctl -n hw.ncpu", "sysctl -n hw.logicalcpu", "getconf _NPROCESSORS_ONLN"}
	printsFolder = []string{"go env GOPATH", "go env GOROOT", "go env GOMODCACHE", "go list -m -f {{.Dir}}", "brew --prefix", "npm root -g"}
)

func listOf(words ...Word) []Word {
	words = slices.Clone(words)
	for i := range words {
		words[i].listed = true
	}
	return words
}

func madeTemporary(operands []Word, inTemp bool) []Word {
	switch {
	case operands == nil || inTemp && len(operands) == 1 && operands[0].Known() && !strings.Contains(operands[0].text, "/"):
		return []Word{{text: "/tmp/tmp." + wild.Star}}
	case len(operands) == 1 && !inTemp && strings.Contains(operands[0].text, "XXX"):
		return []Word{{text: strings.Replace(operands[0].text, "XXX", wild.Star+"X", 1) + wild.Star, home: operands[0].home}}
	}
	return nil
}

func isDateFormat(text string) bool {
	directives := strings.Split(text, "%")
	return directives[0] == "+" && !slices.ContainsFunc(directives[1:], func(d string) bool {
		return d == "" || !strings.ContainsAny(d[:1], "YmdHMSFTNsjy") || strings.Trim(d[1:], "-_:TZ") != ""
	})
}

func partOfPath(program string, operands []Word) []Word {
	w := operands[0]
	if w.listed || strings.ContainsAny(w.text, gaps) || strings.HasSuffix(w.text, paths.Deep) || len(operands) > 2 || w.text == "~" {
		return nil
	}
	if program == "dirname" && len(operands) == 1 && !strings.Contains(w.text, "..") {
		return []Word{{text: path.Dir(strings.TrimSuffix(w.text, "/")), home: w.home}}
	}
	name, suffix := path.Base(w.text), wordAt(operands, 1)
	if program == "basename" && suffix.Known() && strings.HasSuffix(name, suffix.text) && name != suffix.text {
		return []Word{{text: strings.TrimSuffix(name, suffix.text)}}
	}
	return nil
}

func (r *reader) gitOutput(c *Command, operands []Word, only func(string) bool) []Word {
	// rev-parse prints back what it does not take for a revision.
	isRevision := func(w Word) bool { return w.Known() && strings.Trim(w.text, letters+"/-~^@{}") == "" || w == someName }
	printsHashes := func(w Word) bool { return has("--format=%h --format=%H --pretty=%h --pretty=%H", w.text) }
	switch sub := wordAt(operands, 0).text; {
	case sub == "rev-parse" && len(c.Words) == 3 && c.Words[2].text == "--show-toplevel":
		if r.Root != "" && slices.Equal(r.workingFolder(), []Word{{text: r.Cwd}}) && strings.HasPrefix(r.Cwd+"/", r.Root+"/") {
			return []Word{{text: r.Root}}
		}
	case sub == "rev-parse" && len(operands) == 2 && isRevision(operands[1]) && !strings.HasPrefix(operands[1].text, "/"),
		sub == "log" && slices.ContainsFunc(c.Words, printsHashes) &&
			only("--format --pretty -n --reverse --all --no-merges --since --grep --author"),
		has("merge-base describe", sub), sub == "branch" && c.gives("--show-current"),
		sub == "rev-list" && !c.gives("--objects --format --pretty --header"):
		return []Word{someName}
	case sub == "ls-files" || sub == "diff" && c.gives("--name-only") || sub == "grep" && c.gives("-l"):
		var names []Word
		for _, a := range c.Arguments()[1:] {
			if sub == "ls-files" || c.ended(a.Place) {
				names = append(names, pathspec(a.Word)...)
			}
		}
		if c.gives("-o -i --others --ignored --format --no-index") {
			return nil
		}
		if names == nil {
			names = []Word{{text: "./" + paths.Deep}}
		}
		return listOf(names...)
	}
	return nil
}

// pathspec returns globs for the files that one of git's operands may select.
func pathspec(w Word) (names []Word) {
	if !w.Known() || strings.HasPrefix(w.text, ":") {
		return []Word{below(w, "")}
	}
	for _, glob := range paths.Globs(w.text) {
		names = append(names, Word{text: "./" + paths.Deep + "/" + path.Base(glob)})
	}
	if names == nil || strings.Contains(w.text, "..") || strings.HasPrefix(w.text, "/") {
		names = append(names, below(w, ""))
	}
	return names
}

// below returns a glob for a folder and all that is in it, or for all there that has some name.
func below(folder Word, name string) Word {
	if !strings.ContainsAny(folder.text[:min(1, len(folder.text))], "/~.") {
		folder.text = "./" + folder.text // It cannot be taken for an option.
	}
	return Word{text: strings.TrimSuffix(folder.text+"/"+paths.Deep+"/"+name, "/"), home: folder.home}
}

// listedByLs knows that ls prints a file as it is written, and what is in a folder by its bare name.
func listedByLs(operands []Word, foldersToo bool) []Word {
	isFile := func(w Word) bool { return w.isGlob() && !wild.Has(path.Ext(w.text)) && path.Ext(w.text) != "" }
	if operands != nil && (foldersToo || !slices.ContainsFunc(operands, func(w Word) bool { return !isFile(w) })) {
		return listOf(operands...)
	}
	if len(operands) <= 1 {
		return listOf(append(operands, Word{text: wild.Star})...)
	}
	return nil
}

// searched returns the files whose names a search may print.
func searched(c *Command, input []Word) (names []Word) {
	var folders []Word
	for _, a := range c.Arguments() {
		if a.Place != c.patternAt() {
			folders = append(folders, a.Word)
		}
	}
	if folders == nil && input == nil {
		folders = []Word{{text: "."}}
	}
	for _, folder := range folders {
		if folder.listed {
			names = append(names, folder)
		} else {
			names = append(names, below(folder, ""))
		}
	}
	return listOf(names...)
}

// picked narrows a list of names by each word in a pattern, so that a rule sees which files are being looked for.
func picked(input []Word, pattern string) (names []Word) {
	words := strings.FieldsFunc(pattern, func(r rune) bool { return !strings.ContainsRune(letters+"_", r) })
	if len(words) == 0 || len(words)*len(input) > maxFolders || slices.ContainsFunc(words, func(w string) bool { return len(w) < 2 }) {
		return nil
	}
	before, after := wild.Any, wild.Any
	if strings.HasPrefix(pattern, `\.`) && strings.HasSuffix(pattern, "$") { // It lists endings.
		before, after = wild.Any+".", ""
	}
	for _, w := range input {
		folder, open := strings.CutSuffix(w.text, paths.Deep)
		if !open {
			names = append(names, w)
			continue
		}
		for _, word := range words {
			names = append(names, Word{text: folder + paths.Deep + "/" + before + word + after, home: w.home})
		}
	}
	return listOf(names...)
}
