-- Who is signed in to the console. Only the hash of a session's token is kept.
CREATE TABLE sessions (
    hash    BYTEA  NOT NULL PRIMARY KEY,
    key_id  BIGINT NOT NULL,
    ends_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_key ON sessions (key_id, ends_at);
