-- The guests. `main` has the number 0 and no row, so all that was stored before is its own as it stands.
CREATE TABLE conversations (
    number     INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,
    name       TEXT NOT NULL DEFAULT '',
    -- The times of its first and its newest event. Until it has one, both are when it was met.
    created    INTEGER NOT NULL,
    active     INTEGER NOT NULL,
    has_events INTEGER NOT NULL DEFAULT 0,
    -- Set while it is awake or an event waits to wake it, whatever the clock says.
    due_since  INTEGER,
    wake_at    INTEGER,
    -- Of all its rows in the ledger. `cost` is JSON: exact amounts by currency.
    tokens     INTEGER NOT NULL DEFAULT 0,
    cost       TEXT NOT NULL DEFAULT '{}'
) STRICT;
CREATE INDEX conversations_by_activity ON conversations (active);
CREATE INDEX conversations_due ON conversations (due_since) WHERE due_since IS NOT NULL;
CREATE INDEX conversations_by_waking ON conversations (wake_at) WHERE wake_at IS NOT NULL AND due_since IS NULL;

-- Events before the cursor `meta.guests_since` are main's, and have no number and no entry in these indexes.
-- So a bot pays for conversations only from its first guest on.
INSERT INTO meta VALUES ('guests_since', NULL);
ALTER TABLE events ADD COLUMN conversation INTEGER;
CREATE INDEX events_by_conversation ON events (conversation) WHERE conversation IS NOT NULL;
CREATE INDEX events_waiting_by_conversation ON events (conversation) WHERE conversation IS NOT NULL AND state <= 1;
-- Without guests' quiet events (the flag 64), which may wait for ever.
CREATE INDEX events_behind ON events (cursor, state, internal)
WHERE conversation IS NOT NULL AND state <= 1 AND (conversation = 0 OR flags & 64 = 0);

-- `transcript`, `session`, `journal` and `tool_log` stay as they are. The upper half of an id there is the
-- conversation's number (number.rs).

ALTER TABLE requests ADD COLUMN conversation INTEGER NOT NULL DEFAULT 0;
DROP INDEX requests_by_round;
CREATE INDEX requests_by_round ON requests (conversation, round) WHERE round IS NOT NULL;
CREATE INDEX requests_by_conversation ON requests (conversation);

-- The number -1 stands for all that were erased.
ALTER TABLE usage ADD COLUMN conversation INTEGER NOT NULL DEFAULT 0;
CREATE INDEX usage_by_conversation ON usage (conversation);
-- `usage_days` again, for each conversation by itself.
CREATE TABLE usage_shares (
    conversation INTEGER, day TEXT, grouping TEXT, tally TEXT NOT NULL, PRIMARY KEY (conversation, day, grouping)
) STRICT, WITHOUT ROWID;
INSERT INTO usage_shares SELECT 0, day, grouping, tally FROM usage_days;

ALTER TABLE blob_owners RENAME TO former;
CREATE TABLE blob_owners (
    handle TEXT, owner TEXT, conversation INTEGER DEFAULT 0, PRIMARY KEY (handle, conversation, owner)
) STRICT, WITHOUT ROWID;
INSERT INTO blob_owners SELECT handle, owner, 0 FROM former;
DROP TABLE former;
CREATE INDEX blob_owners_by_conversation ON blob_owners (conversation, handle);

ALTER TABLE state RENAME TO former;
CREATE TABLE state (
    conversation INTEGER DEFAULT 0, owner TEXT, key TEXT, value BLOB NOT NULL, PRIMARY KEY (conversation, owner, key)
) STRICT;
INSERT INTO state SELECT 0, owner, key, value FROM former;
DROP TABLE former;

ALTER TABLE timers RENAME TO former;
CREATE TABLE timers (
    conversation INTEGER DEFAULT 0, owner TEXT, id TEXT, at INTEGER NOT NULL, payload TEXT NOT NULL,
    PRIMARY KEY (conversation, owner, id)
) STRICT, WITHOUT ROWID;
INSERT INTO timers SELECT 0, owner, id, at, payload FROM former;
DROP TABLE former;

ALTER TABLE memory_versions ADD COLUMN conversation INTEGER NOT NULL DEFAULT 0;
CREATE INDEX memory_versions_by_conversation ON memory_versions (conversation, number, ts);
ALTER TABLE memory_changes RENAME TO former;
CREATE TABLE memory_changes (
    path         TEXT,
    version      INTEGER REFERENCES memory_versions,
    content      INTEGER REFERENCES memory_contents,
    conversation INTEGER DEFAULT 0,
    PRIMARY KEY (conversation, path, version)
) STRICT, WITHOUT ROWID;
INSERT INTO memory_changes SELECT path, version, content, 0 FROM former;
DROP TABLE former;
CREATE INDEX memory_changes_by_version ON memory_changes (version);
CREATE INDEX memory_changes_by_content ON memory_changes (content);
