-- `state` is a code from delivery.rs: 0 and 1 are the two waiting states.
CREATE TABLE events (
    cursor     INTEGER PRIMARY KEY AUTOINCREMENT,
    ts         INTEGER NOT NULL,
    state      INTEGER NOT NULL,
    internal   INTEGER NOT NULL,
    flags      INTEGER NOT NULL,
    run        TEXT NOT NULL,
    type       TEXT NOT NULL,
    source     TEXT NOT NULL,
    sender     TEXT,
    dedupe_key TEXT,
    text       TEXT NOT NULL,
    meta       TEXT,
    blobs      TEXT
) STRICT;
CREATE INDEX events_by_time ON events (ts);
CREATE INDEX events_by_source ON events (source);
-- In spans of cursors, so that a batch from many senders rewrites a few pages and not one for each of them.
CREATE INDEX events_by_sender ON events (cursor >> 14, sender) WHERE sender IS NOT NULL;
CREATE INDEX events_waiting ON events (cursor, state, internal) WHERE state <= 1;
CREATE UNIQUE INDEX events_by_dedupe_key ON events (source, dedupe_key) WHERE dedupe_key IS NOT NULL;

-- Trigrams of the case-folded text of the events up to `meta.indexed`.
CREATE VIRTUAL TABLE event_grams USING fts5 (
    text, tokenize = 'trigram case_sensitive 1', content = '', detail = none, columnsize = 0
);
CREATE VIRTUAL TABLE event_gram_terms USING fts5vocab (event_grams, row);

-- The session is those rows of the transcript that `session` lists.
CREATE TABLE transcript (id INTEGER PRIMARY KEY, ts INTEGER NOT NULL, body TEXT NOT NULL) STRICT;
CREATE TABLE session (id INTEGER PRIMARY KEY REFERENCES transcript) STRICT;
CREATE TABLE journal (id INTEGER PRIMARY KEY, body TEXT NOT NULL) STRICT;
CREATE TABLE tool_log (id INTEGER PRIMARY KEY, ts INTEGER NOT NULL, body TEXT NOT NULL) STRICT;

-- `ts` is when the request's chain of differences began.
CREATE TABLE requests (id TEXT NOT NULL UNIQUE, ts INTEGER NOT NULL, round INTEGER, body TEXT NOT NULL) STRICT;
CREATE INDEX requests_by_round ON requests (round) WHERE round IS NOT NULL;

-- `ts` is when it was last stored.
CREATE TABLE blobs (handle TEXT PRIMARY KEY, ts INTEGER NOT NULL, mime TEXT NOT NULL, bytes BLOB NOT NULL) STRICT;
CREATE TABLE blob_owners (handle TEXT, owner TEXT, PRIMARY KEY (handle, owner)) STRICT, WITHOUT ROWID;

CREATE TABLE state (owner TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (owner, key)) STRICT;
CREATE TABLE timers (
    owner TEXT, id TEXT, at INTEGER NOT NULL, payload TEXT NOT NULL, PRIMARY KEY (owner, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE usage (id INTEGER PRIMARY KEY, ts INTEGER NOT NULL, body TEXT NOT NULL) STRICT;
CREATE INDEX usage_by_time ON usage (ts);
-- Sums of `usage` by day in the zone `meta.usage_zone`, through the row `meta.usage_summed`.
CREATE TABLE usage_days (day TEXT, grouping TEXT, tally TEXT NOT NULL, PRIMARY KEY (day, grouping)) STRICT, WITHOUT ROWID;

CREATE TABLE meta (key TEXT PRIMARY KEY, value ANY) STRICT, WITHOUT ROWID;
INSERT INTO meta VALUES ('indexed', 0), ('usage_zone', ''), ('usage_summed', 0);
