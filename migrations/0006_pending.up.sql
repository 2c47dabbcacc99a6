-- The limit under which the row was last charged by a single statement, which reads it from the row that it offers.
ALTER TABLE counters ADD COLUMN cap BIGINT NOT NULL DEFAULT 0;

-- Rows that changed while Redis could not be told. Each stays until a sync has put Redis right. `mark` differs with
-- every change, so that a sync removes only the one that it saw.
CREATE TABLE stale_rows (
    series BIGINT NOT NULL,
    key    BYTEA  NOT NULL,
    mark   BIGINT NOT NULL,
    PRIMARY KEY (series, key)
);

-- The ledger takes no charge under a shape that a later one has replaced.
CREATE INDEX policy_versions_by_series ON policy_versions (series, shape);
