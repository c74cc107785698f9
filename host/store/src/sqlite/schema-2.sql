-- Memory's history. A version lists only the files that it changed, so its cost does not depend on the others.
CREATE TABLE memory_versions (
    number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, ts INTEGER NOT NULL, message TEXT NOT NULL
) STRICT;
CREATE TABLE memory_contents (id INTEGER PRIMARY KEY, sha256 BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL) STRICT;
-- No content means that the file was deleted.
CREATE TABLE memory_changes (
    path    TEXT,
    version INTEGER REFERENCES memory_versions,
    content INTEGER REFERENCES memory_contents,
    PRIMARY KEY (path, version)
) STRICT, WITHOUT ROWID;
CREATE INDEX memory_changes_by_version ON memory_changes (version);
CREATE INDEX memory_changes_by_content ON memory_changes (content);
-- When versions were last brought in from a git repository.
INSERT INTO meta VALUES ('memory_adopted', 0);

-- `ts` becomes the request's own time. `base` is the request that it is stored as a difference from.
ALTER TABLE requests RENAME TO chained_requests;
CREATE TABLE requests (
    id TEXT NOT NULL UNIQUE, ts INTEGER NOT NULL, round INTEGER, base TEXT, body TEXT NOT NULL
) STRICT;
INSERT INTO requests SELECT id, body ->> 'ts', round, body ->> 'base', body FROM chained_requests ORDER BY rowid;
DROP TABLE chained_requests;
CREATE INDEX requests_by_round ON requests (round) WHERE round IS NOT NULL;

-- An external event that waits and is then delivered is in neither.
CREATE INDEX events_internal ON events (internal) WHERE internal = 1;
CREATE INDEX events_undelivered ON events (state) WHERE state > 2;

-- The trigrams of events that were deleted are still in the index, so it is made again if there were any.
UPDATE meta SET value = 0
WHERE key = 'indexed' AND (SELECT count(*) FROM events) < (SELECT seq FROM sqlite_sequence WHERE name = 'events');
INSERT INTO event_grams (event_grams) SELECT 'delete-all' FROM meta WHERE key = 'indexed' AND value = 0;
INSERT INTO event_grams (event_grams, rank) VALUES ('secure-delete', 1);

-- Whether the file is to be written anew when it is next opened. Schema 1 left deleted text in its pages.
INSERT INTO meta SELECT 'compaction_due', count(*) > 0 FROM sqlite_sequence;
