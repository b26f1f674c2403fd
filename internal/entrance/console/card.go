package console

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/jsonv"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/core/requests"
	"github.com/bridle/bridle/internal/rules/guard"
)

// maxInline is the size of the largest call that is shown among others.
const maxInline = requests.MaxListed

// A card is a request as a person answers it.
type card struct {
	browse.ProvenDossier
	Standing standing
	// Seen is as in choice.
	Seen string
	// Unshown says why the call is not on the card, which then takes no answer. Long says that its own page has it.
	Unshown string
	Long    bool
	Shown   callView
	// User and Session are the call's.
	User, Session string
	// Why says what held the call, and Also what else its policy made of it.
	Why, Also []string
	// These are for an escalated run. Output is what it ended with. Correction is nil if none can be given here.
	Input, Answer, Output *node
	Correction            *correction

	// ToPasskey is as in frame.
	ToPasskey string

	Alone, Urgent, MayApprove, MayReject bool
}

// A standing is how a request stands, in a word or two, with its tone.
type standing struct{ Word, Tone string }

var outlooks = map[string]standing{
	requests.Runs:               {"No answer needed", "plain"},
	requests.RunsUnlessRejected: {"No approval needed", "plain"},
	requests.Frozen:             {"Agent frozen", "block"},
	requests.OverBudget:         {"Over budget", "block"},
	requests.Blocked:            {"Blocked", "block"},
	requests.AsksAgain:          {"Out of date", "plain"},
	requests.OtherTerms:         {"Terms changed", "hold"},
	requests.Withheld:           {"Withheld", "block"},
	requests.Unknown:            {"Policy changed", "hold"},
	requests.Ran:                {"Released without approval", "hold"},
	requests.Voided:             {"Void", "plain"},
}

// futile lists the outlooks in which an approval would do nothing. A freeze and a budget may pass, so they are not among them.
var futile = []string{requests.Runs, requests.RunsUnlessRejected, requests.Blocked, requests.AsksAgain, requests.Withheld}

func standingOf(a intent.Approval) standing {
	word := string(a.Status)
	switch {
	case a.Outlook.Kind != "":
		return outlooks[a.Outlook.Kind]
	case a.Status == intent.Pending:
		return standing{"Needs " + guard.Approvers(a.Requires), "hold"}
	case a.Status == intent.Spent && a.Run != "":
		word = "completed"
	case a.Status == intent.Spent:
		word = "released"
	}
	return standing{capital(cmp.Or(word, "damaged")), tone(word)}
}

// mayAnswer reports whether the person's answer, of one sort or the other, is worth asking for. Of a call that
// would run anyway it is just if there is an approval, which a rejection ends before the policy can come to need it again.
func mayAnswer(x *exchange, a intent.Approval) bool {
	return (&requests.Request{Approval: a}).MayAnswer(x.as.Who().Identity) == nil && (a.Outlook.Kind != requests.Runs || len(a.Answers) > 0)
}

// seenOf digests what an approver goes by that can change. The call cannot, and their signature covers it.
func seenOf(d requests.Dossier) string {
	var twin int64
	if d.Twin != nil {
		twin = d.Twin.Seq
	}
	sum := sha256.Sum256(fmt.Append(nil, d.Requires, d.Risk, d.Sources, d.Outlook.Kind, twin))
	return fmt.Sprintf("%x", sum[:8])
}

var errGone = refusal.New(intent.CodeNotFound, "there is no such request; it may have been erased with its call, or ended over a week ago")

// loadCard gives a card that says so for a request that is gone, since that may happen while it is in view.
func loadCard(x *exchange, id string, alone bool) (c card, err error) {
	c = card{Alone: alone, ToPasskey: x.toPasskey("/console/requests/" + id)}
	if c.Approval, err = x.as.Request(x.Context(), id); refusal.Is(err) {
		return card{Unshown: capital(errGone.Error()) + "."}, nil
	} else if err != nil {
		return c, err
	}
	c.Standing, c.Answers = standingOf(c.Approval), nil // They are not yet proven.
	// This measures the call without parsing it. Any fault comes up again below.
	if _, stored, _ := x.as.Record(x.Context(), c.Record); len(stored) > maxInline && !alone {
		c.Unshown, c.Long = "This call is too long to show among others. Open it to read it whole, and to answer.", true
		return c, nil
	}
	dossier, err := provenDossier(x, id)
	switch {
	case refusal.Is(err):
		c.Unshown = "The call has been erased, so it cannot be answered."
		return c, nil
	case errors.Is(err, browse.ErrTampered):
		c.Unshown = "The call was changed outside Bridle, so it cannot be answered. Tell whoever runs this server."
		return c, nil
	case err != nil:
		return c, err
	}
	call := jsonv.Own(dossier.Call)
	c.ProvenDossier, c.Standing, c.Seen = dossier, standingOf(dossier.Approval), seenOf(dossier.Dossier)
	// No signature covers the queue's row, so the heading is taken from the call.
	c.Agent, c.Tool, c.User, c.Session = call.Get("agent").Text, call.Get("tool").Text, call.Get("user").Text, call.Get("session").Text
	c.Urgent = c.Status == intent.Pending && c.Expires.Sub(c.Now) < soon
	c.MayReject = mayAnswer(x, c.Approval)
	c.MayApprove = requests.MayApprove(x.as.Who().Identity, c.Approval) && !slices.Contains(futile, c.Outlook.Kind)
	if c.Run != "" {
		return c, c.showRun(x, call.Get("args"))
	}
	c.Shown = showCall(call, c.Status == intent.Pending || c.Status == intent.Approved)
	c.explain(x)
	return c, nil
}

func provenDossier(x *exchange, id string) (browse.ProvenDossier, error) {
	d, err := x.as.Dossier(x.Context(), id)
	if err != nil {
		return browse.ProvenDossier{}, err
	}
	return x.as.ProveDossier(x.Context(), d)
}

// Moments lays out what came just before the call.
func (c card) Moments() []moment {
	var v timelineView
	v.addMoments(c.Before, 0)
	return v.Moments
}

// explain prefers the explanation's lines, which have the values, to the reasons that they retell.
func (c *card) explain(x *exchange) {
	lines := details(x, c.Record, c.Reasons)
	for _, line := range lines {
		switch text := groupedIn(withoutAdvice(line)); {
		case strings.HasPrefix(line, "Its risk score "), strings.HasSuffix(line, "a call comes first."): // These add nothing to a card.
		case strings.HasPrefix(line, "Allow rule "), strings.HasPrefix(line, "No allow rule "):
			c.Also = append(c.Also, text)
		default:
			c.Why = append(c.Why, text)
		}
	}
	for _, reason := range c.Reasons {
		if !retold(withoutAdvice(reason), lines) {
			c.Why = append(c.Why, capital(strings.TrimSuffix(withoutAdvice(reason), "."))+".")
		}
	}
}

var (
	matchedRule = regexp.MustCompile(`^matched hold rule for \S+?(?: \((\S+)\))?(?:, since [^:]*)?(?:: (.*))?$`)
	advice      = regexp.MustCompile(`; [a-z ]+, or raise --[a-z-]+| \(if it is optional, add [^)]*\)`)
)

// retold reports whether a reason names a rule, and says no more of it than one of the lines.
func retold(reason string, lines []string) bool {
	rule := matchedRule.FindStringSubmatch(reason)
	return rule != nil && slices.ContainsFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "Hold rule "+cmp.Or(rule[1], "hold[")) && strings.Contains(line, rule[2])
	})
}

// withoutAdvice drops what a reason tells whoever runs the server or writes its policy.
func withoutAdvice(text string) string { return advice.ReplaceAllString(text, "") }

func (c *card) showRun(x *exchange, args jsonv.Value) (err error) {
	c.Input, c.Answer = layOut(args.Get("input")), layOut(args.Get("answer"))
	c.Why = []string{capital(withoutAdvice(args.Get("problem").Text))}
	// An approval ends a run at once, so none can be kept until a freeze has passed.
	if c.MayApprove && c.Outlook.Kind == "" && x.as.CheckCorrection != nil {
		c.Correction, err = correctionOf(x, c.Approval, args.Get("answer"))
	}
	c.MayApprove = c.MayApprove && c.Outlook.Kind == "" && args.Get("acceptable").Text == "true"
	if c.Status != intent.Spent {
		return err
	}
	run, err := x.as.Run(x.Context(), c.Run)
	c.Output = layOut(jsonv.Own(run.Output))
	return err
}

// Warned reports whether anything on the card calls for a second look.
func (c card) Warned() bool {
	return c.Outlook.Kind != "" || c.Twin != nil ||
		slices.ContainsFunc(c.Sources, func(s intent.Source) bool { return strings.HasPrefix(s.From, "untrusted") })
}

func requestPage(x *exchange) error {
	c, err := loadCard(x, x.PathValue("id"), true)
	if err != nil {
		return err
	} else if c.ID == "" {
		return errGone
	}
	return page(x, "request", frame{Title: "Request " + c.ID, Tab: "inbox"}, c)
}

func requestCard(x *exchange) error {
	c, err := loadCard(x, x.PathValue("id"), x.param("list") == "")
	if err != nil {
		return err
	}
	return fragment(x, http.StatusOK, "card", c)
}

// review shows several requests whole, to be answered together. Its address names each, so none can join unseen.
func review(x *exchange) error {
	ids := x.URL.Query()["request"]
	if len(ids) == 0 || len(ids) > inboxPage {
		return refusal.New(intent.CodeBadInput, "tick between 1 and %d requests in the inbox", inboxPage)
	}
	var cards []card
	for i, id := range ids {
		if slices.Contains(ids[:i], id) {
			continue
		}
		c, err := loadCard(x, id, false)
		if err != nil {
			return err
		}
		cards = append(cards, c)
	}
	return page(x, "review", frame{Title: "Answer together", Tab: "inbox"}, cards)
}
