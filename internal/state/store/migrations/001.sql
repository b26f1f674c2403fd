-- Times are microseconds since 1970. Amounts are exact fractions, as text.

-- One row: the latest checkpoint, and the signed seal over all that must not be forged.
CREATE TABLE head (
    id         BIGINT PRIMARY KEY,
    checkpoint TEXT NOT NULL,
    seal       TEXT NOT NULL
);

-- body is the record. The other columns repeat parts of it for searching, and hashes
-- holds the nodes of the tree that it completes.
CREATE TABLE records (
    seq    BIGINT PRIMARY KEY,
    time   BIGINT NOT NULL,
    type   TEXT NOT NULL,
    action TEXT NOT NULL,
    agent  TEXT NOT NULL,
    tool   TEXT NOT NULL,
    about  BIGINT NOT NULL,
    body   TEXT NOT NULL,
    hashes BYTEA NOT NULL
);
CREATE INDEX records_about ON records (about) WHERE about > 0;
CREATE INDEX records_rare ON records (type, seq) WHERE type <> 'decision' AND type <> 'outcome' AND type <> 'run';

-- The call behind a decision, kept apart so that it can be erased.
CREATE TABLE calls (
    seq  BIGINT PRIMARY KEY,
    salt BYTEA NOT NULL,
    body TEXT NOT NULL
);

-- What authorizes or forbids. The seal holds a digest of the whole table.
CREATE TABLE control (
    kind  TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (kind, name)
);

-- A budget's running total before and after each commit that charged it.
CREATE TABLE charges (
    agent  TEXT NOT NULL,
    budget TEXT NOT NULL,
    n      BIGINT NOT NULL,
    time   BIGINT NOT NULL,
    opened TEXT NOT NULL,
    closed TEXT NOT NULL,
    PRIMARY KEY (agent, budget, n)
);
CREATE INDEX charges_time ON charges (agent, budget, time, n);

-- A session that has read an untrusted result. The row is kept for good, so that the
-- session never turns clean. alarm says why its calls are in doubt whatever their targets,
-- and prompted that the user has spoken since.
CREATE TABLE sessions (
    id       TEXT PRIMARY KEY,
    alarm    TEXT NOT NULL,
    prompted BOOLEAN NOT NULL
);

-- Keyed digests, 8 bytes each, of what one event showed a session.
CREATE TABLE sightings (
    session TEXT NOT NULL,
    source  BIGINT NOT NULL,
    n       BIGINT NOT NULL,
    time    BIGINT NOT NULL,
    tool    TEXT NOT NULL,
    digests BYTEA NOT NULL,
    PRIMARY KEY (session, source, n)
);
CREATE INDEX sightings_time ON sightings (time);

-- A held call that waits for people. No row here authorizes anything: the signatures that
-- do are in control. fingerprint finds a repeat of the call, and detail is JSON.
CREATE TABLE requests (
    record      BIGINT PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    agent       TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    status      TEXT NOT NULL,
    expires     BIGINT NOT NULL,
    detail      TEXT NOT NULL
);
CREATE INDEX requests_call ON requests (fingerprint, record);
CREATE INDEX requests_pending ON requests (agent, expires) WHERE status = 'pending';
CREATE INDEX requests_open ON requests (record) WHERE status IN ('pending', 'approved');
CREATE INDEX requests_expires ON requests (expires);

-- The release that used up an idempotency key, by a hash of agent and key.
CREATE TABLE releases (
    id     TEXT PRIMARY KEY,
    record BIGINT NOT NULL,
    time   BIGINT NOT NULL
);
CREATE INDEX releases_time ON releases (time);

-- Each webhook that a server delivers to, by a hash of its URL, and when one last said so.
CREATE TABLE webhooks (
    id   TEXT PRIMARY KEY,
    seen BIGINT NOT NULL
);

-- Notices that are yet to be delivered, each about a record.
CREATE TABLE outbox (
    webhook  TEXT NOT NULL,
    record   BIGINT NOT NULL,
    due      BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    body     TEXT NOT NULL,
    PRIMARY KEY (webhook, record)
);

-- How many decisions the log held before each minute in which it grew. It is for charts.
CREATE TABLE tallies (
    minute   BIGINT PRIMARY KEY,
    allowed  BIGINT NOT NULL,
    redacted BIGINT NOT NULL,
    held     BIGINT NOT NULL,
    blocked  BIGINT NOT NULL
);

-- The console's challenges that were answered, and its sessions that were signed out of.
CREATE TABLE passes (
    id      TEXT PRIMARY KEY,
    expires BIGINT NOT NULL
);
