package webhook

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/bridle/bridle/internal/state/store"
)

// Config describes one webhook.
type Config struct {
	// URL may follow a filter and "=".
	URL string
	// Console is the origin that notices link to, if any.
	Console string
	// Secret is "whsec_" and base64, as in Standard Webhooks. Slack needs none.
	Secret string
	// Slack sends {"text": ...}, as its incoming webhooks take.
	Slack bool
}

// A Hook delivers one webhook's notices. Replicas with the same URL share the work.
type Hook struct {
	db     *store.DB // from Subscribe
	config Config
	filter filter
	id     string
	host   string // all of the URL that is logged, since the rest may be a secret
	key    []byte
}

const (
	timeout = 10 * time.Second
	// lease keeps other replicas off a notice that is being sent. If the sender dies, they retry it.
	lease = 3 * timeout
)

var sender = &http.Client{
	Timeout:       timeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// New checks c.
func New(c Config) (*Hook, error) {
	wanted, address, err := cutFilter(c.URL)
	if err != nil {
		return nil, err
	}
	if wanted == "" && c.Slack { // People read these, so a new type confuses no program.
		wanted = everything
	}
	c.URL = address
	u, err := url.Parse(c.URL)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" {
		return nil, errors.New("a webhook's URL must start with https:// or http://")
	}
	sum := sha256.Sum256(fmt.Append(nil, c.Slack, c.URL))
	h := &Hook{config: c, filter: wanted, id: hex.EncodeToString(sum[:16]), host: u.Host}
	h.key, err = base64.StdEncoding.DecodeString(strings.TrimPrefix(c.Secret, "whsec_"))
	if (c.Secret != "" || !c.Slack) && (err != nil || len(h.key) < 24) {
		return nil, errors.New("a webhook needs BRIDLE_WEBHOOK_SECRET: whsec_ and then what `openssl rand -base64 32` prints")
	}
	return h, nil
}

// NewAll is New for the webhooks of one server.
func NewAll(configs []Config) (hooks []*Hook, _ error) {
	for _, c := range configs {
		h, err := New(c)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(hooks, func(other *Hook) bool { return other.id == h.id && other.filter != h.filter }) {
			return nil, fmt.Errorf("a webhook at %s is given twice, with different filters; join them with a comma", h.host)
		}
		hooks = append(hooks, h)
	}
	return hooks, nil
}

// Subscribe has notices queued for h, by every process on the store.
func (h *Hook) Subscribe(ctx context.Context, db *store.DB) error {
	h.db = db
	return h.subscribe(ctx)
}

func (h *Hook) subscribe(ctx context.Context) error {
	return h.db.Write(ctx, func(tx *store.Tx) error {
		now, stale := tx.Now.UnixMicro(), tx.Now.Add(-patience).UnixMicro()
		if err := tx.Subscribe(store.Webhook{ID: h.id, Filter: string(h.filter)}, now, stale); err != nil {
			return err
		}
		return tx.DropMissed(h.id, now, stale)
	})
}

// Run delivers notices until ctx ends, and tells tried of each attempt's result. Agents take turns, so that one's flood delays no other's.
func (h *Hook) Run(ctx context.Context, log *slog.Logger, tried func(delivered bool)) {
	poll, renew := time.NewTicker(250*time.Millisecond), time.NewTicker(time.Hour)
	defer poll.Stop()
	defer renew.Stop()
	// A write that has begun is finished, and the store's own failures are logged elsewhere.
	steady := context.WithoutCancel(ctx)
	h.warnIfGone(steady, log)
	for last := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-renew.C:
			_ = h.subscribe(steady)
			h.warnIfGone(steady, log)
		case <-poll.C:
			for ctx.Err() == nil {
				n := h.claim(steady, last)
				if n == nil {
					break
				}
				last = n.Agent
				err := h.deliver(ctx, n)
				tried(err == nil)
				if err != nil {
					log.Warn("webhook not delivered", "host", h.host, "record", n.Record, "attempt", n.Attempts, "error", err)
					h.warnIfGone(steady, log)
					break
				}
			}
		}
	}
}

func (h *Hook) warnIfGone(ctx context.Context, log *slog.Logger) {
	pauses, _ := Pauses(ctx, h.db)
	for _, p := range pauses {
		if p.ID == h.id && p.Gone {
			log.Error("webhook disabled, since it answered 410 Gone", "host", h.host, "waiting", p.Waiting, "fix", "bridle webhooks resume "+h.id)
		}
	}
}

// claim leases a notice of the agent whose turn comes after last's. It chooses without the lock, which decisions need.
func (h *Hook) claim(ctx context.Context, last string) (n *store.Notice) {
	if h.db.Read(ctx, func(tx *store.Tx) (err error) {
		n, err = tx.NextNotice(h.id, time.Now().UnixMicro(), last)
		return err
	}) != nil || n == nil {
		return nil
	}
	if h.db.Write(ctx, func(tx *store.Tx) (err error) {
		n, err = tx.NoticeIfDue(h.id, tx.Now.UnixMicro(), *n)
		if n == nil {
			return err
		}
		n.Due, n.Attempts = tx.Now.Add(lease).UnixMicro(), n.Attempts+1
		return tx.DeferNotice(h.id, *n)
	}) != nil {
		return nil
	}
	return n
}

// deliver sends n, and drops it or sets when to try again: in a second, doubling up to an hour.
// A receiver's 410 or Retry-After pauses all of its notices.
func (h *Hook) deliver(ctx context.Context, n *store.Notice) error {
	var content notice
	failed := json.Unmarshal([]byte(n.Body), &content)
	if failed == nil {
		failed = h.send(ctx, content)
	}
	return errors.Join(failed, h.db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error {
		if err := h.heed(tx, failed); err != nil {
			return err
		}
		if failed == nil || tx.Now.Sub(content.Timestamp) > patience {
			return tx.DropNotice(h.id, *n)
		}
		n.Due = tx.Now.Add(min(time.Second<<min(n.Attempts-1, 12), longestWait)).UnixMicro()
		return tx.DeferNotice(h.id, *n)
	}))
}

// A rebuff is an answer other than 2xx.
type rebuff struct {
	status int
	wait   time.Duration
}

func (r rebuff) Error() string { return fmt.Sprintf("it answered %d", r.status) }

func (h *Hook) heed(tx *store.Tx, failed error) error {
	switch r, _ := errors.AsType[rebuff](failed); {
	case r.status == http.StatusGone:
		return tx.PauseWebhook(h.id, h.host, forGood)
	case r.wait > 0:
		return tx.PauseWebhook(h.id, h.host, tx.Now.Add(r.wait).UnixMicro())
	}
	return nil
}

func (h *Hook) encode(n notice) ([]byte, error) {
	if h.config.Console != "" {
		n.Data.URL = h.config.Console + n.page()
	}
	if h.config.Slack {
		return n.slack()
	}
	return json.Marshal(n)
}

func (h *Hook) send(ctx context.Context, n notice) error {
	body, err := h.encode(n)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, h.config.URL, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL cannot be requested")
	}
	id, now := n.id(), strconv.FormatInt(time.Now().Unix(), 10)
	request.Header.Set("Content-Type", "application/json")
	if len(h.key) > 0 {
		mac := hmac.New(sha256.New, h.key)
		fmt.Fprintf(mac, "%s.%s.%s", id, now, body)
		request.Header.Set("Webhook-Id", id)
		request.Header.Set("Webhook-Timestamp", now)
		request.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	}
	response, err := sender.Do(request)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without the URL
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return rebuff{response.StatusCode, retryAfter(response.Header, time.Now())}
	}
	return nil
}
