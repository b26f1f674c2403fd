package access

import "testing"

func TestOnePrincipalDoesNotHoldUpAnother(t *testing.T) {
	var all turns
	// batch runs jobs that each take a whole slice. A job of another principal comes during the second.
	batch := func(late string) (order string) {
		for l := all.next(); l != nil; l = all.next() {
			order += all.take(l).owner
			l.spent += slice
			if len(order) == 2 && late != "" {
				all.add(&job{owner: late})
			}
		}
		all.carryOver()
		return order
	}
	for range 6 {
		all.add(&job{owner: "a"})
	}
	if first, second := batch("b"), batch(""); first != "aab" || second != "aaaa" || all.waiting != 0 {
		t.Errorf("the batches were %s and %s", first, second)
	}
}

func TestALonePrincipalsBatchEndsToo(t *testing.T) {
	var queued turns
	queued.add(&job{owner: "loud"})
	queued.add(&job{owner: "loud"})
	first := queued.next()
	queued.take(first)
	first.spent = longSlice + 1
	if queued.next() != nil {
		t.Error("the batch went on")
	}
	if queued.carryOver(); queued.next() == nil {
		t.Error("the job that was left is lost")
	}
}
