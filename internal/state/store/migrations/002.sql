-- The sealed table: budgets, idempotency keys, rejections and sessions, as the nodes of a hash tree whose
-- root is in the seal. It takes the place of charges, releases and sessions, which the first writer empties into it.
CREATE TABLE sealed (
    node BIGINT PRIMARY KEY,
    body BYTEA NOT NULL
);

-- Digests of a call's user and session, for searching. They go when the call does.
ALTER TABLE calls ADD COLUMN user_digest BIGINT;
ALTER TABLE calls ADD COLUMN session_digest BIGINT;
CREATE INDEX calls_user ON calls (user_digest, seq) WHERE user_digest IS NOT NULL;
CREATE INDEX calls_session ON calls (session_digest, seq) WHERE session_digest IS NOT NULL;

-- Keyed digests of the user and the name of a sighting's session, by which it is erased.
ALTER TABLE sightings ADD COLUMN owner BYTEA;

-- The guard policies that have decided, for explaining their decisions. One counts only by its digest.
CREATE TABLE policies (
    digest  TEXT PRIMARY KEY,
    content TEXT NOT NULL
);

-- Which notices a webhook is sent, as its flag gives that. Empty means those of requests and answers.
ALTER TABLE webhooks ADD COLUMN filter_text TEXT NOT NULL DEFAULT '';

-- 1 once the webhooks have been told that a request will soon expire.
ALTER TABLE requests ADD COLUMN reminded BIGINT NOT NULL DEFAULT 0;

-- A request's tool, and the JSON of whom it needs, by which the queue is counted and filtered.
ALTER TABLE requests ADD COLUMN tool TEXT NOT NULL DEFAULT '';
ALTER TABLE requests ADD COLUMN needs TEXT NOT NULL DEFAULT '';
CREATE INDEX requests_piles ON requests (agent, tool, needs, expires) WHERE status IN ('pending', 'approved');

-- The outbox again, since a record can now have notices of several types, and one may be about a record that is gone.
-- agent is whose turn a notice takes, and time when it was queued.
CREATE TABLE notices (
    webhook  TEXT NOT NULL,
    record   BIGINT NOT NULL,
    type     TEXT NOT NULL,
    agent    TEXT NOT NULL,
    time     BIGINT NOT NULL,
    due      BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (webhook, record, type)
);
INSERT INTO notices (webhook, record, type, agent, time, due, attempts, body)
    SELECT webhook, record,
        CASE WHEN record = 0 THEN ''
            WHEN outbox.body LIKE '{"type":"approval.approved"%' THEN 'approval.approved'
            WHEN outbox.body LIKE '{"type":"approval.rejected"%' THEN 'approval.rejected'
            ELSE 'approval.requested' END,
        agent, time, due, attempts, outbox.body
    FROM outbox JOIN records ON seq = record;
DROP TABLE outbox;
ALTER TABLE notices RENAME TO outbox;

-- What jobs in the background keep: how far the log has been sent to a collector, and a failed check of it.
CREATE TABLE marks (
    name   TEXT PRIMARY KEY,
    record BIGINT NOT NULL,
    time   BIGINT NOT NULL,
    note   TEXT NOT NULL
);

-- When each API key or passkey was last used. It is for people to read, and nothing is decided by it.
CREATE TABLE key_uses (
    id   TEXT PRIMARY KEY,
    time BIGINT NOT NULL
);

-- What is known of each prompt and result, for timelines: never its text. It came just before the record
-- next_record. The keys are the halves of a sighting's owner, and detail is JSON. Nothing is decided by it.
CREATE TABLE events (
    id          BIGINT PRIMARY KEY,
    next_record BIGINT NOT NULL,
    time        BIGINT NOT NULL,
    agent       TEXT NOT NULL,
    user_key    BYTEA NOT NULL,
    session_key BYTEA NOT NULL,
    detail      TEXT NOT NULL
);
CREATE INDEX events_user ON events (user_key, next_record);
CREATE INDEX events_session ON events (session_key, user_key, next_record);

-- The event that added a sighting, or 0.
ALTER TABLE sightings ADD COLUMN event BIGINT NOT NULL DEFAULT 0;

-- Holds, and all that names a request: its answers and its release.
CREATE INDEX records_asked ON records (seq) WHERE action = 'hold' OR body LIKE '%"approvalId":%';
