-- The latest revisions, each with a random nonce. A replica that does not find its own revision and nonce here
-- reads everything again, as the database may have lost writes in a failover. freqcap 0.1.0 adds no rows.
CREATE TABLE recent_revisions (
    revision BIGINT NOT NULL PRIMARY KEY,
    nonce    BIGINT NOT NULL
);
