package server

import (
	"math/rand/v2"
	"sync"
	"time"

	"github.com/bridle/bridle/internal/base/telemetry"
)

const (
	checkEvery  = 10 * time.Second
	remindEvery = 2 * time.Second
)

// startBackground starts the work that no request asks for. It ends when shutdown begins.
func (s *Server) startBackground(group *sync.WaitGroup) {
	group.Go(s.endRevoked)
	group.Go(s.checkLog)
	for _, hook := range s.Hooks {
		group.Go(func() { hook.Run(s.stopping, s.Log, s.metrics.delivery) })
	}
	if s.Hooks != nil {
		group.Go(s.remind)
	}
	if s.feed != nil {
		group.Go(func() { s.feed.Run(s.stopping, s.Log) })
	}
}

func (s *Server) remind() {
	for telemetry.Sleep(s.stopping, remindEvery) {
		if err := s.Core.Remind(s.stopping); err != nil {
			s.Log.Debug("expiring requests were not looked for", "error", err)
		}
	}
}

// checkLog goes round the log, a part at a time. It starts at a random place and keeps that in memory, so replicas
// share out the work, restarts leave no part unread, and nothing in the store can steer it away from a record.
func (s *Server) checkLog() {
	from, logged := rand.Int64(), false
	for pause := time.Duration(0); telemetry.Sleep(s.stopping, pause); pause = checkEvery {
		part, err := s.Core.CheckPart(s.stopping, from)
		if part.Fault != nil && !logged {
			s.Log.Error("a check of the log failed", "record", part.Fault.Record, "reason", part.Fault.Reason, "fix", "bridle audit verify")
		}
		logged = part.Fault != nil
		if err != nil {
			s.Log.Debug("the log was not checked", "error", err)
		} else if part.Fault == nil { // Otherwise it stays there, and keeps the fault again if that is deleted.
			from = part.Next
			s.metrics.checked.Add(float64(part.Records))
		}
	}
}
