package draft

import (
	"regexp"
	"slices"
	"strings"
)

// provenanceOff is for a draft with declarations that provenance alone reads.
const provenanceOff = `# readOnly and askedWith count once this is balanced. Set that if the user's prompts are reported to Bridle.
provenance: "off"
`

// askingWords gives, for a verb in a tool's name, how a user would ask for that in English.
var askingWords = []struct{ verbs, stems string }{
	{"delete remove destroy drop erase purge wipe rm", "delet, remov, destroy, drop, eras, purg, wip, clean, clear"},
	{"transfer", "transfer, mov, send, pay, owner"},
	{"cancel", "cancel, stop"},
	{"revoke", "revok, remov, disabl"},
	{"terminate kill", "terminat, kill, stop, shut"},
}

var (
	readingVerbs = strings.Fields("get read fetch browse view visit list search find describe show")
	writingVerbs = strings.Fields("post put send set write create update upload submit save download run execute click and or")
	linkArgument = regexp.MustCompile(`^urls?$`)
)

func hasWord(name string, words []string) bool {
	return slices.ContainsFunc(nameWords.FindAllString(name, -1), func(w string) bool { return slices.Contains(words, strings.ToLower(w)) })
}

// namedAsReading reports whether a tool's name says that it reads, and nothing else.
func namedAsReading(name string) bool {
	return hasWord(name, readingVerbs) && !hasWord(name, writingVerbs) && askedWith(name) == nil
}

// askedWith returns the declaration for a tool whose name says that it destroys or gives away, if it does.
func askedWith(name string) []string {
	for _, w := range askingWords {
		if hasWord(name, strings.Fields(w.verbs)) && !hasWord(name, readingVerbs) {
			return []string{"askedWith: [" + w.stems + "]"}
		}
	}
	return nil
}

// readOnly returns the declaration for a tool that reads, if a link is all the free text that it takes.
func readOnly(texts []string) []string {
	if len(texts) == 1 && linkArgument.MatchString(texts[0]) {
		return []string{"readOnly: true"}
	}
	return nil
}
