package guard

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
)

// A mention is a tool's name, or a glob, where a policy writes it.
type mention struct {
	node, list *doc.Node
	part       string
	name       glob.Glob
	words      []string
	// silent says that a slip here would let calls through, or lose facts, with no sign.
	silent bool
}

// nameWord finds the words of get_order, getOrder and order.get alike.
var nameWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Z]*[a-z]+|[A-Z]+|[0-9]+|\*`) })

func (l *linter) mention(list *doc.Node, silent bool) {
	for _, n := range l.Texts(list, "") {
		words := strings.Fields(strings.ToLower(strings.Join(nameWord().FindAllString(n.Text, -1), " ")))
		l.mentions = append(l.mentions, mention{n, list, l.Part, glob.Glob(strings.ToLower(n.Text)), words, silent})
	}
}

// commonWords are often in tools' names, and within a letter or two of another word. One of them is taken as meant.
var commonWords = strings.Fields(`
	add alert alter archive assign attach batch bash bill block book call cancel card cart change charge chart chat check clean clear
	clone close code comment commit contact content context contract create data date delete deploy detach disable download draft drop
	edit email enable event exec exit export fetch file fill filter find fork form get grant grep import insert install invite invoice
	issue kill label line link lint list load lock log login logout mail mark merge move mute node note open order page patch path pause
	pay payment payout ping plan play port post prod product project publish pull push put read reboot record refund refuse reject release
	reload remote remove rename reopen replay reply report request resend reserve reset resize resolve restart restore resume retry return
	reverse revert review revoke role rule run save scale scan search secret select sell send server service set share ship shop show sign
	stage start stat state stats status stop store sync tag task test text track transfer update upgrade upload upsert user view write`)

// misspeltTools warns of a name that the policy has just once, and that looks like a slip for another.
func (l *linter) misspeltTools() {
	uses, meant := map[glob.Glob]int{}, map[string]bool{}
	var distinct []mention
	for _, m := range l.mentions {
		if uses[m.name] == 0 {
			distinct = append(distinct, m)
		}
		uses[m.name]++
	}
	inNames := map[string]int{}
	for _, m := range distinct {
		for _, word := range m.words {
			inNames[word]++
			meant[word] = inNames[word] > 1 || slices.Contains(commonWords, word)
		}
	}
	warned := map[glob.Glob]bool{}
	for _, m := range slices.Backward(distinct) { // Of two that are each named once, the later is taken for the slip.
		if !m.silent || uses[m.name] > 1 {
			continue
		}
		at := slices.IndexFunc(distinct, func(known mention) bool { return known.list != m.list && !warned[known.name] && m.slips(known, meant) })
		if at < 0 || !m.name.Literal() && slices.ContainsFunc(distinct, m.covers) {
			continue
		}
		l.Part, warned[m.name] = m.part, true
		l.Warn(m.node, fmt.Sprintf("%q is named nowhere else, and may match no call; did you mean %q? If not, declare it under tools",
			m.node.Text, distinct[at].node.Text))
	}
}

func (m mention) covers(other mention) bool {
	return other.name != m.name && m.name.Match(string(other.name))
}

// slips reports whether m is a letter or two from a known name, and not in a way that tools' names differ on purpose.
func (m mention) slips(known mention, meant map[string]bool) bool {
	words, others := m.words, known.words
	if last := len(words) - 1; last > 0 && words[last] == "*" && len(others) > last {
		words, others = words[:last], others[:last] // ordr.* is a slip for order.refund.
		if slices.Equal(words, others) {
			return false
		}
	}
	if len(words) != len(others) {
		return len(m.name)-len(known.name) <= 1 && len(known.name)-len(m.name) <= 1 && strings.Join(words, "") == strings.Join(others, "")
	}
	edits := 0
	for i, word := range words {
		switch {
		case word == others[i]:
		case meant[word] || deliberate(word, others[i], words[0]):
			return false
		default:
			edits += distance(word, others[i])
			if edits > 1+min(1, len(others[i])/6) {
				return false
			}
		}
	}
	return true // With no edit, they differ in their separators.
}

// deliberate knows pairs such as v1 and v2, lock and unlock, encrypt and decrypt, send and lend, and get_user and get_users.
func deliberate(a, b, verb string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	switch {
	case len(b) < 3 || len(b)-len(a) > 2 || a[0] < 'a' || b[0] < 'a':
		return true
	case b == a+"s":
		return verb == "get" || verb == "list" || verb == "read" || verb == "search"
	case len(a) < 2:
		return true
	}
	swapped := a[0] == b[1] && a[1] == b[0]
	return a[0] != b[0] && !swapped && a != b[1:] || len(b)-len(a) == 2 && (strings.HasSuffix(b, a) || strings.HasPrefix(b, a))
}

// distance counts the insertions, deletions, substitutions and swaps of neighbours that turn a into b, as far as 3.
func distance(a, b string) int {
	for limit := range 3 {
		if withinEdits(a, b, limit) {
			return limit
		}
	}
	return 3
}

func withinEdits(a, b string, limit int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || limit == 0 {
		return len(a)+len(b) <= limit
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return withinEdits(a[1:], b[1:], limit-1) || withinEdits(a[1:], b, limit-1) || withinEdits(a, b[1:], limit-1) ||
		swapped && withinEdits(a[2:], b[2:], limit-1)
}
