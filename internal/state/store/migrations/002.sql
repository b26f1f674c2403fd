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

-- The guard policies that have decided, for explaining their decisions. One counts only by its digest.
CREATE TABLE policies (
    digest  TEXT PRIMARY KEY,
    content TEXT NOT NULL
);

-- When each API key or passkey was last used. It is for people to read, and nothing is decided by it.
CREATE TABLE key_uses (
    id   TEXT PRIMARY KEY,
    time BIGINT NOT NULL
);
