package policyset

import (
	"errors"
	"math"

	"github.com/bridle/bridle/internal/base/doc"
	"github.com/bridle/bridle/internal/base/textio"
	"github.com/bridle/bridle/internal/rules/call"
)

// A Retention is new settings or, with Hold, the end of a legal hold.
type Retention struct {
	call.Retention
	// Record is the one that placed the hold, so that a later hold of that name is not lifted.
	Hold   string
	Record int64
}

func (r *Retention) name() string {
	if r.Hold != "" {
		return "lift-" + r.Hold
	}
	return "retention"
}

func readRetention(c *doc.Checker, root *doc.Node) *Retention {
	r := new(Retention)
	if root.Get("liftHold") != nil && c.Object(root, "the lifting of a hold", "liftHold", "record") {
		c.Require(root, "record")
		r.Hold, r.Record = c.Text(root.Get("liftHold"), "liftHold"), int64(c.Int(root.Get("record"), "record", 1, math.MaxInt, 0))
		if call.CheckTool(r.Hold) != nil {
			c.Fail(root.Get("liftHold"), "liftHold must be the name of a legal hold; `bridle audit retention` lists them")
		}
		return r
	}
	if !c.Object(root, "a change of retention", "retention") {
		return r
	}
	c.Require(root, "retention")
	if n := root.Get("retention"); n != nil && c.Object(n, "retention", "keep", "minimumAge") {
		r.Keep, r.MinimumAge = c.Text(n.Get("keep"), "keep"), c.Text(n.Get("minimumAge"), "minimumAge")
		if err := CheckRetention(r.Retention); err != nil {
			c.Fail(n, err.Error())
		}
	}
	return r
}

// CheckRetention says why settings cannot be used.
func CheckRetention(r call.Retention) error {
	keep, least := textio.Duration(r.Keep), textio.Duration(r.MinimumAge)
	switch {
	case r.Keep != "" && keep <= 0:
		return errors.New("the time to keep calls must be a length of time above 0, such as 90d")
	case r.MinimumAge != "" && least <= 0:
		return errors.New("the minimum age must be a length of time above 0, such as 30d")
	case r.Keep != "" && keep < least:
		return errors.New("calls would be kept for less than the minimum age; keep them longer, or lower that")
	}
	return nil
}
