-- `body` is the record. The other columns repeat what queries need, and come first so that reading them skips it.
CREATE TABLE hookgate_calls (
    id             TEXT PRIMARY KEY,
    version        BIGINT NOT NULL,
    state          TEXT NOT NULL,
    held_key       TEXT,
    owner          TEXT,
    due_at         BIGINT,
    ended_at       BIGINT,
    window_ends_at BIGINT,
    tool           TEXT NOT NULL,
    caller         TEXT NOT NULL,
    is_write       BIGINT NOT NULL,
    replays        BIGINT NOT NULL DEFAULT 0,
    last_replay_at BIGINT,
    body           TEXT NOT NULL
);
CREATE UNIQUE INDEX hookgate_calls_key ON hookgate_calls (held_key) WHERE held_key IS NOT NULL;
CREATE INDEX hookgate_calls_due ON hookgate_calls (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX hookgate_calls_state ON hookgate_calls (state, id);
CREATE INDEX hookgate_calls_tool ON hookgate_calls (tool, id);
CREATE INDEX hookgate_calls_caller ON hookgate_calls (caller, id);

CREATE TABLE hookgate_locks (
    name    TEXT PRIMARY KEY,
    call_id TEXT NOT NULL
);

-- What a call shows, once it has succeeded, to a tool that `requires` it.
CREATE TABLE hookgate_proofs (
    call_id TEXT NOT NULL REFERENCES hookgate_calls (id) ON DELETE CASCADE,
    digest  TEXT NOT NULL,
    PRIMARY KEY (call_id, digest)
);
CREATE INDEX hookgate_proofs_digest ON hookgate_proofs (digest, call_id);

-- One lease per process covers all the calls that it has in hand.
CREATE TABLE hookgate_owners (
    id          TEXT PRIMARY KEY,
    lease_until BIGINT NOT NULL
);
