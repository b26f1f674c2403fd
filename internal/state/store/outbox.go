package store

// No notice is about record 0, which opens the log. A webhook's row for it is a pause: nothing is sent
// before that row is due, and its body is the webhook's host.

// A Notice is a webhook's message that has not been delivered.
type Notice struct {
	Record, Due, Attempts int64
	// Agent is whose turn it takes.
	Type, Agent, Body string
}

// A Webhook is known by a hash of its URL. Its Filter says which notices it is sent.
type Webhook struct{ ID, Filter string }

// Subscribe has later notices queued for a webhook, and drops the webhooks, with their
// notices, that no server has subscribed since a time.
func (tx *Tx) Subscribe(w Webhook, now, stale int64) error {
	err := tx.exec(`INSERT INTO webhooks (id, filter_text, seen) VALUES ($1, $2, $3)
		ON CONFLICT (id) DO UPDATE SET filter_text = excluded.filter_text, seen = excluded.seen`, w.ID, w.Filter, now)
	if err == nil {
		err = tx.exec("DELETE FROM webhooks WHERE seen < $1", stale)
	}
	if err == nil {
		err = tx.exec("DELETE FROM outbox WHERE webhook NOT IN (SELECT id FROM webhooks)")
	}
	return err
}

// Webhooks returns those that were subscribed after a time.
func (tx *Tx) Webhooks(stale int64) ([]Webhook, error) {
	return all(tx.session, func(w *Webhook) []any { return []any{&w.ID, &w.Filter} },
		"SELECT id, filter_text FROM webhooks WHERE seen >= $1", stale)
}

// Notify queues a notice for a webhook, unless one of its type about its record is waiting.
func (tx *Tx) Notify(webhook string, now int64, n Notice) error {
	return tx.exec(`INSERT INTO outbox (webhook, record, type, agent, time, due, attempts, body) VALUES ($1, $2, $3, $4, $5, 0, 0, $6)
		ON CONFLICT DO NOTHING`, webhook, n.Record, n.Type, n.Agent, now, n.Body)
}

const (
	selectNotice = "SELECT record, due, attempts, type, agent, body FROM outbox WHERE webhook = $1 AND "
	noticeIsDue  = "record > 0 AND due <= $2 AND NOT EXISTS (SELECT 1 FROM outbox WHERE webhook = $1 AND record = 0 AND due > $2)"
)

func noticeColumns(n *Notice) []any {
	return []any{&n.Record, &n.Due, &n.Attempts, &n.Type, &n.Agent, &n.Body}
}

// NextNotice returns the earliest notice that is due of the agent whose name comes next after last, going round, or nil.
// It reads all that are due, so it is not for a write.
func (tx *Tx) NextNotice(webhook string, now int64, last string) (*Notice, error) {
	return one(tx.session, noticeColumns, selectNotice+noticeIsDue+" ORDER BY agent <= $3, agent, record, time LIMIT 1", webhook, now, last)
}

// DueNotice is NextNotice at the start of a round.
func (tx *Tx) DueNotice(webhook string, now int64) (*Notice, error) {
	return tx.NextNotice(webhook, now, "")
}

// NoticeIfDue returns a webhook's notice as it now is if it is due, or nil.
func (tx *Tx) NoticeIfDue(webhook string, now int64, n Notice) (*Notice, error) {
	return one(tx.session, noticeColumns, selectNotice+noticeIsDue+" AND record = $3 AND type = $4", webhook, now, n.Record, n.Type)
}

// DeferNotice stores a notice's Due and Attempts.
func (tx *Tx) DeferNotice(webhook string, n Notice) error {
	return tx.exec("UPDATE outbox SET due = $1, attempts = $2 WHERE webhook = $3 AND record = $4 AND type = $5",
		n.Due, n.Attempts, webhook, n.Record, n.Type)
}

// DropNotice deletes a notice.
func (tx *Tx) DropNotice(webhook string, n Notice) error {
	return tx.exec("DELETE FROM outbox WHERE webhook = $1 AND record = $2 AND type = $3", webhook, n.Record, n.Type)
}

// DropNotices deletes every webhook's notices of one type about an agent.
func (tx *Tx) DropNotices(agent, noticeType string) error {
	return tx.exec("DELETE FROM outbox WHERE agent = $1 AND type = $2", agent, noticeType)
}

// DropMissed deletes a paused webhook's notices from before a time.
func (tx *Tx) DropMissed(webhook string, now, stale int64) error {
	return tx.exec(`DELETE FROM outbox WHERE webhook = $1 AND record > 0 AND time < $3
		AND EXISTS (SELECT 1 FROM outbox AS pause WHERE pause.webhook = $1 AND pause.record = 0 AND pause.due > $2)`, webhook, now, stale)
}

// OldestNotice returns when the oldest of a webhook's notices was queued, or 0.
func (tx *Tx) OldestNotice(webhook string) (int64, error) {
	return scalar[int64](tx.session, "SELECT coalesce(min(time), 0) FROM outbox WHERE webhook = $1 AND record > 0", webhook)
}

// A Pause holds back a webhook's notices, of which there are Waiting.
type Pause struct {
	Webhook, Host  string
	Until, Waiting int64
}

// PauseWebhook starts or lengthens a pause.
func (tx *Tx) PauseWebhook(webhook, host string, until int64) error {
	return tx.exec(`INSERT INTO outbox (webhook, record, type, agent, time, due, attempts, body) VALUES ($1, 0, '', '', 0, $2, 0, $3)
		ON CONFLICT (webhook, record, type) DO UPDATE SET due = excluded.due WHERE outbox.due < excluded.due`, webhook, until, host)
}

// PausedWebhooks returns the pauses that last past a time.
func (tx *Tx) PausedWebhooks(now int64) ([]Pause, error) {
	return all(tx.session, func(p *Pause) []any { return []any{&p.Webhook, &p.Host, &p.Until, &p.Waiting} },
		`SELECT webhook, body, due, (SELECT count(*) FROM outbox WHERE webhook = pause.webhook AND record > 0)
		FROM outbox AS pause WHERE record = 0 AND due > $1 ORDER BY body, webhook`, now)
}

// ResumeWebhook ends a webhook's pause and makes its notices due. It reports whether there was one.
func (tx *Tx) ResumeWebhook(webhook string) (bool, error) {
	paused, err := scalar[bool](tx.session, "DELETE FROM outbox WHERE webhook = $1 AND record = 0 RETURNING true", webhook)
	if !paused {
		return false, err
	}
	return true, tx.exec("UPDATE outbox SET due = 0 WHERE webhook = $1", webhook)
}
