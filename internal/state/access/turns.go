package access

import (
	"slices"
	"time"
)

const (
	// slice is how much of a batch one principal's jobs may take while another's answers wait for the commit.
	slice = time.Millisecond
	// longSlice is how much they may take in any case. Other processes wait for the lock, and each job keeps its memory until the commit.
	longSlice = 100 * time.Millisecond
)

// turns holds the jobs that have been taken from the queue and not yet run, in a line for each principal.
type turns struct {
	lines   []*line
	waiting int
}

// A line's jobs are in the order of their submission. spent is the time that those before them took in this batch.
type line struct {
	owner string
	jobs  []*job
	spent time.Duration
}

func (t *turns) add(j *job) {
	at := slices.IndexFunc(t.lines, func(l *line) bool { return l.owner == j.owner })
	if at < 0 {
		at, t.lines = len(t.lines), append(t.lines, &line{owner: j.owner})
	}
	t.lines[at].jobs = append(t.lines[at].jobs, j)
	t.waiting++
}

// next returns the line that has had the least time, or nil if the batch should end: when no job waits, when
// one principal has been served and all the others have had their slice, or when all have had a long one.
func (t *turns) next() (least *line) {
	served := false
	for _, l := range t.lines {
		if len(l.jobs) == 0 {
			served = true
		} else if least == nil || l.spent < least.spent {
			least = l
		}
	}
	if least != nil && (served && least.spent > slice || least.spent > longSlice) {
		return nil
	}
	return least
}

func (t *turns) take(l *line) *job {
	j := l.jobs[0]
	l.jobs[0], l.jobs = nil, l.jobs[1:]
	t.waiting--
	return j
}

// carryOver readies the jobs that are left for the next batch.
func (t *turns) carryOver() {
	t.lines = slices.DeleteFunc(t.lines, func(l *line) bool { return len(l.jobs) == 0 })
	for _, l := range t.lines {
		l.spent = 0
	}
}

// drain removes every job.
func (t *turns) drain() (all []*job) {
	for _, l := range t.lines {
		all = append(all, l.jobs...)
	}
	*t = turns{}
	return all
}
