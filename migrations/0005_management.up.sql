-- The latest revisions, each with a random nonce. A replica that does not find its own revision and nonce here
-- reads everything again, as the database may have lost writes in a failover. freqcap 0.1.0 adds no rows.
CREATE TABLE recent_revisions (
    revision BIGINT NOT NULL PRIMARY KEY,
    nonce    BIGINT NOT NULL
);

-- A ladder starts a ban without the lock on `revision`. It writes the ban to `exceptions` with revision 0, and its
-- history entry here, under a random id. Within moments, a management write publishes such bans: it gives them a
-- revision, which is what replicas of freqcap 0.1.0 look for, and moves their entries to `history`.
CREATE TABLE started_bans (
    id        BIGINT  NOT NULL PRIMARY KEY,
    policy    TEXT    NOT NULL,
    key       BYTEA   NOT NULL,
    starts_at BIGINT  NOT NULL,
    ends_at   BIGINT  NOT NULL,
    shadow    BOOLEAN NOT NULL,
    reason    TEXT    NOT NULL,
    actions   TEXT    NOT NULL
);
