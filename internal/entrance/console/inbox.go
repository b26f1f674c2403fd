package console

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/core/requests"
)

const (
	inboxPage = 50
	// soon is the time left at which a request is marked as urgent.
	soon = time.Hour
)

// trays has, for each, the value of `show` and the name on its tab.
var trays = [...][2]string{
	requests.Mine: {"", "For you"}, requests.Open: {"everyone", "Everyone’s"},
	requests.Signed: {"signed", "Signed"}, requests.Lapsed: {"expired", "Expired"},
}

type inboxView struct {
	requests.Selection
	// Show is the query's name for the tray, and Search its text as it was typed.
	Show, Search  string
	Tabs          []trayTab
	Agents, Tools []string
	Rows          []inboxRow
	// Others counts what is open beyond the tray.
	Others int
	// These are addresses, or empty. Live gives the list again, and Clear is the tray with no filter.
	Live, Clear, Previous, Next string
	// Card is nil if no request is in view.
	Card *card
}

type trayTab struct {
	Name, Address  string
	Count          int64
	Current, Warns bool
}

type inboxRow struct {
	intent.Approval
	Standing     standing
	User         string
	Preview      []argument
	Urgent, Pick bool
}

// address gives the inbox, or its list alone, with the view's filters.
func (v inboxView) address(path, show string, skip int) string {
	query := url.Values{}
	for name, value := range map[string]string{"show": show, "agent": v.Agent, "tool": v.Tool, "q": v.Search, "skip": strconv.Itoa(skip)} {
		if value != "" && (name != "skip" || skip > 0) {
			query.Set(name, value)
		}
	}
	return strings.TrimSuffix("/console/"+path+"?"+query.Encode(), "?")
}

func selected(x *exchange) inboxView {
	v := inboxView{Search: textio.Clip(x.param("q"), 200)}
	tray := requests.Tray(max(0, slices.IndexFunc(trays[:], func(t [2]string) bool { return t[0] == x.param("show") })))
	if tray == requests.Mine && x.as.Who().IsReader() { // No request waits for a reader.
		tray = requests.Open
	}
	v.Show = trays[tray][0]
	v.Selection = requests.Selection{
		Tray: tray, Agent: x.param("agent"), Tool: x.param("tool"), Text: ungrouped(v.Search), Skip: int(x.seq("skip")), Limit: inboxPage,
	}
	return v
}

// listed returns the page that the query names or, once that has emptied, the first. It also counts what waits for the person.
func listed(x *exchange) (v inboxView, mine int, _ error) {
	v = selected(x)
	found, err := x.as.List(x.Context(), v.Selection)
	if err == nil && found.Requests == nil && v.Skip > 0 {
		v.Skip = 0
		found, err = x.as.List(x.Context(), v.Selection)
	}
	v.Agents, v.Tools = including(found.Agents, v.Agent), including(found.Tools, v.Tool)
	v.Live, v.Others = v.address("list", v.Show, v.Skip), found.Counts[requests.Open]-found.Counts[v.Tray]
	if v.Agent+v.Tool+v.Search != "" {
		v.Clear = inboxView{}.address("", v.Show, 0)
	}
	if v.Skip > 0 {
		v.Previous = v.address("", v.Show, v.Skip-inboxPage)
	}
	if found.More {
		v.Next = v.address("", v.Show, v.Skip+inboxPage)
	}
	for i, names := range trays {
		if tray := requests.Tray(i); tray != requests.Mine || !x.as.Who().IsReader() {
			v.Tabs = append(v.Tabs, trayTab{
				Name: names[1], Address: v.address("", names[0], 0), Count: int64(found.Counts[i]),
				Current: tray == v.Tray, Warns: tray == requests.Lapsed,
			})
		}
	}
	for _, a := range found.Requests {
		call := jsonv.Own(a.Call)
		v.Rows = append(v.Rows, inboxRow{
			Approval: a, Standing: standingOf(a), User: call.Get("user").Text, Preview: preview(call, a.Run != ""),
			Urgent: a.Status == intent.Pending && a.Expires.Sub(found.Now) < soon, Pick: mayAnswer(x, a),
		})
	}
	return v, found.Counts[requests.Mine], err
}

// including keeps a filter's value among its choices when the last such request has gone.
func including(names []string, chosen string) []string {
	if chosen == "" || slices.Contains(names, chosen) {
		return names
	}
	return append(names, chosen)
}

// CanPick reports whether any request on the page can be answered with others.
func (v inboxView) CanPick() bool {
	return slices.ContainsFunc(v.Rows, func(r inboxRow) bool { return r.Pick })
}

func inbox(x *exchange) error {
	v, mine, err := listed(x)
	if err != nil {
		return err
	}
	id := x.param("request")
	if whole := slices.IndexFunc(v.Rows, func(r inboxRow) bool { return r.Status != "" }); whole >= 0 {
		id = cmp.Or(id, v.Rows[whole].ID)
	}
	if id != "" {
		c, err := loadCard(x, id, false)
		if err != nil {
			return err
		}
		v.Card = &c
	}
	f := frame{Title: "Inbox", Tab: "inbox", Waiting: mine}
	if f.Proposed, err = proposed(x); err != nil {
		return err
	}
	return render(x, http.StatusOK, "inbox", f, v)
}

// inboxList gives the inbox's live parts.
func inboxList(x *exchange) error {
	v, _, err := listed(x)
	if err != nil {
		return err
	}
	return fragment(x, http.StatusOK, "inbox-live", v)
}

// counts gives the frame's live parts.
func counts(x *exchange) error { return page(x, "counts", frame{}, "") }

// waiting counts the requests and the changes that the person can approve.
func waiting(x *exchange) (mine, changes int, _ error) {
	found, err := x.as.List(x.Context(), requests.Selection{})
	if err == nil {
		changes, err = proposed(x)
	}
	return found.Counts[requests.Mine], changes, err
}

func proposed(x *exchange) (int, error) {
	if !x.isAdmin() {
		return 0, nil
	}
	all, err := x.as.Outline(x.Context())
	return len(slices.DeleteFunc(all, func(c intent.Change) bool { return whyNot(x, c) != "" })), err
}

// An argument is one of a call's, in short.
type argument struct {
	Name, Text string
	Amount     bool
}

// preview gives the arguments that fit on a line, with amounts and their currency first. It is just for telling calls apart.
func preview(call jsonv.Value, isRun bool) []argument {
	args := call.Get("args")
	if isRun && args.Kind != jsonv.Missing {
		return []argument{{Text: textio.Clip(withoutAdvice(args.Get("problem").Text), 200)}}
	}
	var amounts, currency, short, rest []argument
	for i, name := range args.Keys() {
		value := args.Items()[i]
		a := argument{Name: textio.Clip(name, 40), Text: textio.Clip(cmp.Or(value.Text, string(value.Literal())), 120)}
		switch {
		case namesAmount(name) && plainNumber.MatchString(a.Text):
			amounts = append(amounts, argument{a.Name, grouped(a.Text), true})
		case name == "currency":
			currency = append(currency, argument{Text: a.Text})
		case len(a.Text) <= 32 && strings.Count(a.Text, " ") < 2:
			short = append(short, a)
		default:
			rest = append(rest, a)
		}
	}
	all := slices.Concat(amounts, currency, short, rest)
	return all[:min(len(all), 5)]
}
