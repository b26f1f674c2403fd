package share

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/bridle/bridle/intent"
	"github.com/bridle/bridle/internal/base/refusal"
	"github.com/bridle/bridle/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// fill has an agent enter until it is refused.
func fill(s *Shares, name string) (n int, _ error) {
	for ; ; n++ {
		if _, err := s.Enter(name, name, nil); err != nil {
			return n, err
		}
	}
}

func enter(t *testing.T, s *Shares, name string) *Request {
	r, err := s.Enter(name, name, nil)
	testkit.Must(t, err)
	return r
}

func TestGreedyAgentsLeaveRoom(t *testing.T) {
	s := New(Config{Requests: 1024})
	n, err := fill(s, "first")
	if over, _ := errors.AsType[*Over](err); n != 768 || over.Agent != "first" || refusal.Code(err) != intent.CodeBusy {
		t.Errorf("a lone agent got %d, and then %v", n, err)
	}
	greedy := 1
	for ; n > 0; greedy++ {
		n, err = fill(s, fmt.Sprint(greedy))
	}
	if over, _ := errors.AsType[*Over](err); greedy < 20 || s.InProgress() != 1024 || over.Agent != "first" {
		t.Errorf("%d agents took %d places, and then %+v", greedy, s.InProgress(), over)
	}
	if want := "the server is at its limit of requests in progress; try again shortly"; err.Error() != want {
		t.Errorf("another agent was told: %v", err)
	}
}

func TestAllThatIsTakenComesBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := rapid.IntRange(1, 20).Draw(t, "total")
		s := New(Config{Requests: total})
		var open []*Request
		for range 100 {
			if r, err := s.Enter(rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "agent"), "", nil); err == nil {
				open = append(open, r)
			}
			i := rapid.IntRange(0, len(open)-1).Draw(t, "request")
			switch rapid.IntRange(0, 3).Draw(t, "step") {
			case 0:
				open[i].Leave()
				open = append(open[:i], open[i+1:]...)
			case 1:
				_ = open[i].Wait()
			default:
				_ = open[i].Hold(rapid.IntRange(0, 8*leastBody).Draw(t, "size"))
			}
			if s.requests.used > int64(total) || s.waits.used > int64(total) || s.bytes.used > bodies*leastBody {
				t.Fatalf("past a total: %+v, %+v, %+v", s.requests, s.waits, s.bytes)
			}
		}
		for _, r := range open {
			r.Leave()
		}
		if s.requests.used|s.waits.used|s.bytes.used != 0 || len(s.bytes.held)+len(s.Keys()) > 0 {
			t.Fatalf("left over: %+v, %+v, %+v", s.requests, s.waits, s.bytes)
		}
	})
}

// waited returns how long a turn took to come, by a bubble's clock.
func waited(t *testing.T, begin func(context.Context, int64) error, cost int64) time.Duration {
	start := time.Now()
	testkit.Must(t, begin(t.Context(), cost))
	return time.Since(start)
}

func TestCostlyWorkGoesOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const most = 1 << 40
		s := New(Config{Requests: 100})
		first, second := enter(t, s, "loud"), enter(t, s, "loud")
		waited(t, first.Work, most)
		first.Park()
		if over, _ := errors.AsType[*Over](second.Work(t.Context(), most)); over == nil || over.Of != Turns {
			t.Errorf("beside parked work: %v", over)
		}
		if took := waited(t, enter(t, s, "quiet").Work, most) + waited(t, second.Work, 100); took > 0 {
			t.Errorf("another agent's work and a small call waited %s", took)
		}
	})
}

func TestPaceIsKeptInCompanyAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{Requests: 100})
		enter(t, s, "quiet").Leave()
		for _, want := range [][2]time.Duration{{lapse, pauseFactor * time.Second}, {}} {
			var small time.Duration
			for range abreast + 1 {
				small += waited(t, enter(t, s, "loud").Work, 100)
			}
			r := enter(t, s, "loud")
			waited(t, r.Work, large)
			time.Sleep(time.Second)
			if got := [2]time.Duration{small, waited(t, r.Work, large)}; got != want {
				t.Errorf("small and large work waited %v, want %v", got, want)
			}
			r.Leave()
			time.Sleep(company)
		}
	})
}

func TestLargeBodiesAreSpacedInCompany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{Requests: 100})
		enter(t, s, "quiet").Leave()
		r := enter(t, s, "loud")
		testkit.Must(t, r.Hold(freeBytes+4<<20))
		waited(t, r.Work, large)
		time.Sleep(10 * time.Millisecond)
		r.Leave()
		if took := waited(t, enter(t, s, "loud").Work, large); took != 4*perMiB-10*time.Millisecond {
			t.Errorf("the next waited %s", took)
		}
	})
}

func TestAFloodAndReadsPauseInCompany(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{Requests: 1000})
		enter(t, s, "quiet").Leave()
		var r *Request
		for range flood + 1 {
			r = enter(t, s, "loud")
		}
		waited(t, r.Work, large-1) // which takes the whole lane
		time.Sleep(time.Millisecond)
		if took := waited(t, r.Work, 100); took != pauseFactor*time.Millisecond {
			t.Errorf("a call waited %s", took)
		}
		waited(t, enter(t, s, "loud").Read, 0)
		waited(t, r.Read, 0)
		time.Sleep(time.Millisecond)
		if took := waited(t, r.Read, 0); took != pauseFactor*time.Millisecond {
			t.Errorf("a read waited %s", took)
		}
	})
}

func TestReadsLeaveConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(Config{Requests: 100})
		for range ownReads {
			waited(t, enter(t, s, "loud").Read, 0)
		}
		if err := enter(t, s, "loud").Read(t.Context(), 0); refusal.Code(err) != intent.CodeBusy {
			t.Errorf("one read too many: %v", err)
		}
		waited(t, enter(t, s, "quiet").Read, 0)
		testkit.Must(t, s.Stranger(t.Context(), func() error { return nil }))
	})
}
