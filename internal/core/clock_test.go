package core_test

import (
	"bytes"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bridle/bridle/audit"
	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/core"
	"github.com/bridle/bridle/internal/core/browse"
	"github.com/bridle/bridle/internal/proof/receipt"
	"github.com/bridle/bridle/internal/testkit"
)

const (
	aDay  = 24 * time.Hour
	timed = `{defaultAction: allow, hold: [{tool: pay, approver: finance, expires: 2s}], budgets: {b: {tool: mail, limit: 1, per: hour}}}`
)

var mailing = intent.Intent{Tool: "mail"}

func (s *site) warned(e *core.Core, text string) {
	s.Helper()
	warnings, err := e.Warnings(s.Context())
	if got := strings.Join(warnings, "; "); err != nil || !strings.Contains(got, text) || text == "" && got != "" {
		s.Errorf("the warning is %q, %v; want %q", got, err, text)
	}
}

func (s *site) setClock(e *core.Core, want time.Duration) {
	s.Helper()
	if moved, _, err := e.SetClock(s.Context(), "A test."); err != nil || moved != want {
		s.Errorf("the log's time moved by %v, %v; want %v", moved, err, want)
	}
	s.warned(e, "")
}

// monotonic gives the site's later processes a monotonic clock, and returns what lets real time pass.
func (s *site) monotonic() (wait func(time.Duration)) {
	var uptime atomic.Int64
	s.config.Uptime = func() time.Duration { return time.Hour + time.Duration(uptime.Load()) }
	return func(d time.Duration) {
		uptime.Add(int64(d))
		s.pass(d)
	}
}

func TestTimeGoesOnAfterAWriteADayAhead(t *testing.T) {
	s := newSite(t)
	e := s.open(timed)
	clerk := s.person(e, "clerk", "finance")
	s.pass(aDay)
	s.expect(e, mailing, intent.Allow)
	clerk.approves(e, pay("1"))
	s.pass(6*time.Second - aDay)
	s.warned(e, "ahead of the store's clock")
	s.expect(e, pay("1"), intent.Hold, "approve it again")

	clerk.approves(e, pay("2"))
	clerk.approves(e, pay("3"))
	s.pass(time.Second)
	s.expect(e, pay("2"), intent.Allow)
	s.pass(time.Second)
	s.expect(e, pay("3"), intent.Hold)
	s.expect(e, mailing, intent.Block)
	s.pass(time.Hour)
	s.expect(e, mailing, intent.Allow)

	// A clock that was behind, and is put right, refills nothing.
	s.pass(aDay)
	s.warned(e, "")
	s.expect(e, mailing, intent.Block)
}

func TestSignaturesGoByTheClockWhileTheLogIsAhead(t *testing.T) {
	o := newOffice(t)
	spent, lapsed := o.clerk.signAhead(nil), o.clerk.signAhead(nil)
	o.expect(o.e, credit("A", "50", spent), intent.Allow)
	o.pass(aDay)
	ahead := o.clerk.signAhead(nil)
	o.expect(o.e, credit("A", "50", ahead), intent.Allow)
	o.pass(2 * time.Hour)
	o.expect(o.e, credit("A", "50", o.clerk.signAhead(nil)), intent.Allow) // The control state forgets the others.
	o.pass(-aDay - 2*time.Hour)
	for i := range 2 {
		o.expect(o.e, credit("A", "50", spent), intent.Hold)
		o.expect(o.e, credit("A", "50", lapsed), intent.Hold)
		o.pass(time.Second)
		o.expect(o.e, credit("A", "50", o.clerk.signAhead(nil)), intent.Allow)
		o.enact(intent.ActionPolicy, creditPolicy([]string{"2", "3"}[i], 200))
		if i == 0 {
			o.setClock(o.e, -aDay-2*time.Hour)
		}
	}
	o.pass(aDay)
	o.expect(o.e, credit("A", "50", ahead), intent.Hold, "has been spent")
}

func TestARunningProcessDoesNotFollowAJump(t *testing.T) {
	s := newSite(t)
	wait := s.monotonic()
	e := s.open(timed)
	clerk := s.person(e, "clerk", "finance")
	s.expect(e, mailing, intent.Allow)
	wait(30 * aDay) // idle, or asleep
	s.warned(e, "")
	s.expect(e, mailing, intent.Allow)

	for _, jump := range []time.Duration{aDay, -aDay} {
		clerk.approves(e, pay("1"))
		clerk.approves(e, pay("2"))
		s.pass(jump)
		s.warned(e, "bridle audit clock")
		if jump > 0 { // The machine may have been paused for that long.
			s.expect(e, pay("1"), intent.Hold, "approve it again")
			s.expect(s.open(timed), pay("1"), intent.Hold, "approve it again")
			clerk.approves(e, pay("1"))
		}
		s.expect(e, pay("1"), intent.Allow)
		wait(2 * time.Second)
		s.expect(e, pay("2"), intent.Hold)
		s.expect(e, mailing, intent.Block)
		s.expect(s.open(timed), mailing, intent.Block)
		s.pass(-jump)
		s.warned(e, "")
	}

	s.pass(aDay)
	s.expect(e, mailing, intent.Block)
	s.setClock(s.open(timed), aDay)
	s.expect(e, mailing, intent.Allow)

	// A virtual machine wakes with its monotonic clock where it was. A hook there is not held up by what a server made of that.
	s.pass(2 * aDay)
	s.expect(e, mailing, intent.Block)
	s.config.FollowClock = true
	s.expect(s.open(timed), mailing, intent.Allow)
	wait(time.Hour)
	s.warned(e, "")
	s.expect(e, mailing, intent.Allow)
}

func TestASmallCorrectionDoesNotEndTheLogsLag(t *testing.T) {
	s := newSite(t)
	s.monotonic()
	e := s.open(timed)
	s.expect(e, mailing, intent.Allow)
	s.pass(aDay)
	s.expect(e, mailing, intent.Block)
	s.pass(-50 * time.Millisecond)
	s.expect(s.open(timed), mailing, intent.Block)
}

func TestSettingTheLogsTimeBack(t *testing.T) {
	for _, name := range []string{"SQLite", "Postgres"} {
		t.Run(name, func(t *testing.T) {
			s, ctx := newSite(t), t.Context()
			e := s.open(timed)
			clerk := s.person(e, "clerk", "finance")
			keyed, start := intent.Intent{Tool: "send", IdempotencyKey: "k"}, s.config.Now()
			s.pass(365*aDay - time.Minute)
			lapsed := clerk.approves(e, pay("1"))
			s.pass(time.Minute)
			s.expect(e, keyed, intent.Allow)
			ahead := s.expect(e, mailing, intent.Allow).Record
			s.pass(10*time.Minute - 365*aDay)
			clerk.approves(e, pay("2"))
			s.setClock(e, 10*time.Minute-365*aDay)

			if a, err := e.Request(ctx, lapsed); a.Status != intent.Expired {
				t.Errorf("a request that had expired is %s, %v", a.Status, err)
			}
			s.expect(e, pay("1"), intent.Hold)
			s.expect(e, pay("2"), intent.Hold)
			s.expect(e, keyed, intent.Block, "replayed")
			s.pass(time.Hour - time.Second)
			s.expect(e, mailing, intent.Block, "2030-01-01T01:10:00")
			s.pass(time.Second)
			last := s.expect(e, mailing, intent.Allow).Record

			for q, want := range map[audit.Query]int{
				{Since: start.Add(aDay)}: 4, {Until: start.Add(aDay)}: 5, {Since: start.Add(time.Hour), Until: start.Add(aDay)}: 2,
			} {
				q.Type = audit.Decision
				if found, err := e.Search(ctx, browse.Search{Query: q}, 100); len(found.Rows) != want {
					t.Errorf("%+v found %d, %v; want %d", q, len(found.Rows), err, want)
				}
			}
			hour := must(e.Now(ctx)).Truncate(time.Hour)
			survey := must(e.Survey(ctx, browse.Search{Query: audit.Query{Since: hour.Add(-time.Hour), Until: hour.Add(time.Hour)}}, time.Hour))
			if tallies := survey.Tallies; tallies[0].Allow != 2 || tallies[1].Allow != 1 {
				t.Errorf("the tallies are %+v", tallies)
			}
			key, err := e.PublicKey(ctx)
			testkit.Must(t, err)
			for _, seq := range []int64{ahead, last} {
				file, err := e.Receipt(ctx, seq)
				testkit.Must(t, err)
				testkit.Must(t, failure(receipt.Verify(file, key)))
			}
			if erased, err := e.Prune(ctx, s.config.Now()); erased != 8 {
				t.Errorf("pruning erased %d, %v", erased, err)
			}
			var export bytes.Buffer
			testkit.Must(t, e.Export(ctx, &export))
			if report, err := audit.Verify(&export, audit.Trust{Key: key}); !report.OK || !s.verify(e).OK {
				t.Errorf("the log does not verify: %+v, %v", report, err)
			}
			s.pass(7 * aDay)
			s.expect(e, keyed, intent.Allow)
		})
	}
}

func TestAChangeSignedBeforeARestoreIsSignedAgain(t *testing.T) {
	o := newOffice(t)
	wider := o.maker.propose(intent.ActionPolicy, creditPolicy("2", 9000))
	signed := o.checker.stepUp(wider, intent.Approve)
	o.pass(time.Second)
	testkit.Must(t, failure(o.e.Restored(t.Context(), "")))
	refusedAs(t, o.checker.post(wider, signed), intent.CodeConflict)
	testkit.Must(t, o.checker.check(wider))
}

func TestWhatWasSignedBeforeAMoveIsWithheldOnPostgres(t *testing.T) {
	o, ctx := newOffice(t), t.Context()
	mandate, wider := o.clerk.signAhead(nil), o.maker.propose(intent.ActionPolicy, creditPolicy("2", 9000))
	signed := o.checker.stepUp(wider, intent.Approve)
	device, token := o.visitor(o.e, "maker").device, o.invite(o.e, "clerk")
	challenge, err := o.e.Challenge(ctx)
	testkit.Must(t, err)
	o.pass(9 * time.Second)
	hasty := o.clerk.signAhead(nil) // by a clock that is ahead, though little enough for it to have been spent
	o.pass(-7 * time.Second)
	o.sql("UPDATE records SET seq = 0 WHERE seq = 0") // as loading a dump does

	o.expect(o.e, credit("A", "50", mandate), intent.Hold, "bridle audit intact")
	refusedAs(t, o.checker.post(wider, signed), intent.CodeConflict)
	_, _, err = o.e.Invited(ctx, token)
	refusedAs(t, err, intent.CodeNotFound)
	refusedAs(t, failure(o.e.SignIn(ctx, challenge, device.Get(challenge))), intent.CodeUnauthorized)
	challenge, _ = o.e.Challenge(ctx)
	testkit.Must(t, failure(o.e.SignIn(ctx, challenge, device.Get(challenge))))
	o.expect(o.e, credit("A", "50", hasty), intent.Hold, "bridle audit intact")
	o.pass(11 * time.Second)
	o.expect(o.e, credit("A", "50", o.clerk.signAhead(nil)), intent.Allow)

	testkit.Must(t, failure(o.e.Intact(ctx, "")))
	o.expect(o.e, credit("A", "50", mandate), intent.Allow)
	testkit.Must(t, o.checker.post(wider, signed))
	_, _, err = o.e.Invited(ctx, token)
	testkit.Must(t, err)
}
