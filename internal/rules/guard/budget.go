package guard

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/glob"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/suggest"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
	"github.com/bridle/bridle/internal/rules/cond"
	"github.com/bridle/bridle/internal/rules/expr"
)

// A Budget bounds what an agent's released calls may add up to in any window.
type Budget struct {
	Name string
	// Tools is empty for a budget on every tool, and Sum for one that adds up costs.
	Tools []glob.Glob
	Sum   cond.Path
	Limit *big.Rat
	// Window is 0 for a budget that lasts as long as a session.
	Window time.Duration
	// By, if not empty, has a balance kept for each value of "user", "session", "context.PATH" or "args.PATH".
	By string
	// Holds has a call that does not fit ask Approver, or with "" anyone, where it would be blocked.
	Holds    bool
	Approver string
	// Terms says limit and window for people, as in "200 per hour".
	Terms string
}

// A Charge is what a call adds to one budget.
type Charge struct {
	*Budget
	Amount *big.Rat
	// Balance names the one, among the agent's for this budget, that the call is charged to. It is empty if there is just one.
	Balance string
}

// Exceeds says that c does not fit, and when it will if that is known. charged is the time of the latest
// charge that must leave the window for it to fit, or the zero time.
func (c Charge) Exceeds(charged time.Time) string {
	switch {
	case c.Amount.Cmp(c.Limit) > 0 && c.Holds:
		return fmt.Sprintf("budget %s allows %s, and this call alone is more", c.Name, c.Terms)
	case c.Amount.Cmp(c.Limit) > 0:
		return fmt.Sprintf("budget %s allows %s, and this call alone is more; there will never be room for it", c.Name, c.Terms)
	case charged.IsZero() || c.Window == 0:
		return fmt.Sprintf("budget %s of %s would be exceeded", c.Name, c.Terms)
	}
	room := charged.Add(c.Window + time.Second - 1).Truncate(time.Second).UTC().Format(time.RFC3339)
	return fmt.Sprintf("budget %s of %s would be exceeded; there will be room at %s", c.Name, c.Terms, room)
}

const day = 24 * time.Hour

var windows = map[string]time.Duration{
	"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": day, "week": 7 * day, "month": 30 * day,
}

func (l *loader) budget(key, n *doc.Node) {
	l.Part = fmt.Sprintf("budget %q", key.Text)
	if !l.Object(n, "a budget", "of", "tool", "sum", "limit", "per", "by", "over", "approver") {
		return
	}
	l.Require(n, "limit", "per")
	per := l.OneOf(n.Get("per"), "per", "second", "minute", "hour", "day", "week", "month", "session")
	b := Budget{
		Name: l.Label(key, "a budget's name"), Tools: l.toolGlobs(n.Get("tool")), Window: windows[per], By: l.by(n.Get("by")),
		Holds: l.OneOf(n.Get("over"), "over", "block", "hold") == "hold", Approver: l.Text(n.Get("approver"), "approver"),
	}
	if b.Approver != "" && !b.Holds {
		l.Fail(n.Get("approver"), "approver has no effect unless a call that does not fit is held; add over: hold, or remove it")
	}
	if l.Text(n.Get("sum"), "sum") != "" {
		b.Sum = l.path(n.Get("sum"))
		if b.Tools == nil {
			l.Warn(n, fmt.Sprintf("with no tool, this blocks every call that lacks the argument %s", b.Sum))
		}
	}
	if limit := l.Amount(n.Get("limit"), "limit"); limit.Kind == jsonv.Number {
		b.Limit, b.Terms = limit.Rat(), limit.Normal()+" per "+per
	}
	if b.By != "" {
		b.Terms += " for each " + b.By
	}
	if l.OneOf(n.Get("of"), "of", "calls", "tokens") != "tokens" {
		l.policy.Budgets = append(l.policy.Budgets, b)
		return
	}
	if b.Tools != nil || b.Sum != "" || b.Holds || b.Argument() != "" {
		l.Fail(n.Get("of"), "a budget of tokens is about no tool or argument, and asks nobody; leave out tool, sum, over and by: args")
	}
	b.Terms = strings.Replace(b.Terms, " per ", " tokens per ", 1)
	l.policy.TokenBudgets = append(l.policy.TokenBudgets, b)
}

func (l *loader) by(n *doc.Node) string {
	by := l.Text(n, "by")
	part, path, dotted := strings.Cut(by, ".")
	_, err := cond.ParsePath(path)
	isField := dotted && err == nil && (part == "args" || part == "context")
	if by != "" && by != "user" && by != "session" && !isField {
		message := "by must be user, session, or a field such as context.tenant or args.account"
		if meant := suggest.Near(part, []string{"user", "session", "context", "args"}); meant != "" && meant != part {
			message += fmt.Sprintf("; did you mean %q?", meant)
		}
		l.Fail(n, message)
	}
	return by
}

// Argument returns the argument that the budget keeps balances by, if any.
func (b *Budget) Argument() cond.Path {
	if path, ok := strings.CutPrefix(b.By, "args."); ok {
		return cond.Path(path)
	}
	return ""
}

// AllBudgets returns a new list of those on calls and those on tokens. A nil Policy has none.
func (p *Policy) AllBudgets() []Budget {
	if p == nil {
		return nil
	}
	return slices.Concat(p.Budgets, p.TokenBudgets)
}

// Meter rules on whether a call's agent may reach a model, if its budgets have room. The ruling's charges
// are those for so many tokens, whatever its action.
func (p *Policy) Meter(c *call.Call, tokens uint32) Ruling {
	ruling := Ruling{Observed: p.Observe}
	ruling.set(intent.Allow, "")
	p.checkAgent(&ruling, c.Agent)
	for i := range p.TokenBudgets {
		b := &p.TokenBudgets[i]
		if balance, ok := b.Balance(c); ok {
			ruling.Charges = append(ruling.Charges, Charge{b, big.NewRat(int64(tokens), 1), balance})
		} else {
			ruling.Block(intent.CodeNoBalance, b.noBalance())
		}
	}
	return ruling
}

func (b *Budget) noBalance() string {
	return fmt.Sprintf("budget %s is kept for each %s, which must be one text or number", b.Name, b.By)
}

// price lists what the call would add to each budget, or blocks it if that is unclear.
func (k *Case) price(ruling *Ruling) {
	for i := range k.policy.Budgets {
		b := &k.policy.Budgets[i]
		if b.Tools != nil && !glob.Any(b.Tools, k.name) {
			continue
		}
		amount, fault := k.amount(b)
		if fault != "" {
			ruling.Block(intent.CodeBadAmount, fault)
			return
		}
		balance, ok := b.Balance(k.call)
		if !ok {
			ruling.Block(intent.CodeNoBalance, b.noBalance())
			return
		}
		ruling.Charges = append(ruling.Charges, Charge{b, amount.Rat(), balance})
	}
}

// Charges returns what the call would add to budgets if it were released, whatever the rules say of it.
func (k *Case) Charges() []Charge {
	var ruling Ruling
	k.price(&ruling)
	if ruling.Action == intent.Block {
		return nil
	}
	return ruling.Charges
}

func (k *Case) amount(b *Budget) (_ jsonv.Value, fault string) {
	if b.Sum == "" {
		return k.tool.Cost, ""
	}
	amount, doubt := b.Sum.Get(k.call.Args)
	if doubt.Cause == 0 && amount.Blurred() {
		doubt = cond.Doubt{Cause: cond.Imprecise, Argument: string(b.Sum)}
	}
	if doubt.Cause != 0 {
		return amount, fmt.Sprintf("budget %s cannot be charged, since %s", b.Name, doubt)
	}
	if amount.Kind != jsonv.Number || amount.Float() < 0 {
		return amount, fmt.Sprintf("budget %s adds up argument %s, which must be a number of at least 0", b.Name, b.Sum)
	}
	return amount, ""
}

// Balance returns Charge.Balance for a call, unless the call lacks what the budget is kept by.
func (b *Budget) Balance(c *call.Call) (_ string, ok bool) {
	var parts []string
	if b.Window == 0 || b.By == "session" {
		parts = []string{c.User, c.Session}
	}
	var value string
	switch part, path, _ := strings.Cut(b.By, "."); part {
	case "":
		return strings.Join(quoted(parts), ""), true
	case "user":
		value = c.User
	case "session":
		value = c.Session
	case "context":
		value = scalar(cond.Path(path).Get(c.Context))
	case "args":
		value = plainly(scalar(cond.Path(path).Get(c.Args)))
	}
	return strings.Join(quoted(append(parts, b.By, value)), ""), value != ""
}

func quoted(texts []string) []string {
	for i, text := range texts {
		texts[i] = strconv.Quote(text)
	}
	return texts
}

func scalar(v jsonv.Value, doubt cond.Doubt) string {
	switch {
	case doubt.Cause != 0:
		return ""
	case v.Kind == jsonv.Bool:
		return v.Text
	}
	return expr.Key(v)
}

// plainly keeps a model from getting a fresh balance by respelling a value in a way that a tool may ignore:
// in its case, with spaces or invisible characters, or as a number with more zeros or a fraction that a float drops.
func plainly(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || textio.Invisible(r) {
			return -1
		}
		return r
	}, jsonv.Fold(norm.NFKC.String(text)))
	number, err := jsonv.ParseNumber(unpadded(text))
	if err != nil {
		return text
	}
	if number.Blurred() && !number.Rat().IsInt() { // A long id keeps all its digits.
		number.Text = strconv.FormatFloat(number.Float(), 'e', -1, 64)
	}
	return number.Normal()
}

// unpadded starts a text as JSON would if it is a number: with no plus, and a zero only where no other digit is.
func unpadded(text string) string {
	padded, negative := strings.CutPrefix(strings.TrimLeft(text, "+"), "-")
	digits := strings.TrimLeft(padded, "0")
	if strings.HasPrefix(digits, ".") || digits != padded && strings.IndexAny(digits, "123456789") != 0 {
		digits = "0" + digits
	}
	if negative {
		return "-" + digits
	}
	return digits
}
