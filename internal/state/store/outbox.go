package store

// A Notice is a webhook's message that has not been delivered.
type Notice struct {
	Record, Due, Attempts int64
	Body                  string
}

// Subscribe has later notices queued for a webhook, and drops the webhooks, with their
// notices, that no server has subscribed since a time.
func (tx *Tx) Subscribe(webhook string, now, stale int64) error {
	err := tx.exec("INSERT INTO webhooks (id, seen) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET seen = excluded.seen", webhook, now)
	if err == nil {
		err = tx.exec("DELETE FROM webhooks WHERE seen < $1", stale)
	}
	if err == nil {
		err = tx.exec("DELETE FROM outbox WHERE webhook NOT IN (SELECT id FROM webhooks)")
	}
	return err
}

// Notify queues a notice about a record for each webhook that was subscribed after a time.
func (tx *Tx) Notify(record int64, body string, stale int64) error {
	return tx.exec(`INSERT INTO outbox (webhook, record, due, attempts, body)
		SELECT id, CAST($1 AS BIGINT), 0, 0, CAST($2 AS TEXT) FROM webhooks WHERE seen >= $3`, record, body, stale)
}

// DueNotice returns a webhook's earliest notice that is due, or nil.
func (tx *Tx) DueNotice(webhook string, now int64) (*Notice, error) {
	return one(tx.session, func(n *Notice) []any { return []any{&n.Record, &n.Due, &n.Attempts, &n.Body} },
		"SELECT record, due, attempts, body FROM outbox WHERE webhook = $1 AND due <= $2 ORDER BY record LIMIT 1", webhook, now)
}

// DeferNotice stores a notice's Due and Attempts.
func (tx *Tx) DeferNotice(webhook string, n Notice) error {
	return tx.exec("UPDATE outbox SET due = $1, attempts = $2 WHERE webhook = $3 AND record = $4", n.Due, n.Attempts, webhook, n.Record)
}

// DropNotice deletes a notice.
func (tx *Tx) DropNotice(webhook string, record int64) error {
	return tx.exec("DELETE FROM outbox WHERE webhook = $1 AND record = $2", webhook, record)
}
