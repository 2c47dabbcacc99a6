-- The durable state of each counter: the same bytes that Redis holds. A row whose shape is not its
-- policy's is recounted from its charges before use. Series 0 holds the receipts of requests that
-- had an id, under the key (subject, action, id), so that one statement locks both kinds.
CREATE TABLE counters (
    series  BIGINT NOT NULL,
    key     BYTEA  NOT NULL,
    shape   BIGINT NOT NULL,
    state   BYTEA  NOT NULL,
    ends_at BIGINT NOT NULL,
    era     BIGINT NOT NULL,
    PRIMARY KEY (series, key)
);

-- Everything that changed a durable counter. `amount` is what the call did at the time, and `net`
-- what still stands of it after settles, refunds and resets: a recount sums only that.
CREATE TABLE charges (
    series     BIGINT  NOT NULL,
    key        BYTEA   NOT NULL,
    at         BIGINT  NOT NULL,
    id         BIGINT  NOT NULL,
    shape      BIGINT  NOT NULL,
    version    BIGINT  NOT NULL,
    amount     BIGINT  NOT NULL,
    net        BIGINT  NOT NULL,
    member     BIGINT  NOT NULL,
    ends_at    BIGINT  NOT NULL,
    cap        BIGINT  NOT NULL,
    burst      BIGINT  NOT NULL,
    used       BIGINT  NOT NULL,
    cost       BIGINT  NOT NULL,
    degraded   BOOLEAN NOT NULL,
    policy     TEXT    NOT NULL,
    op         TEXT    NOT NULL,
    action     TEXT    NOT NULL,
    subject    TEXT    NOT NULL,
    request_id TEXT    NOT NULL,
    attrs      TEXT    NOT NULL,
    PRIMARY KEY (series, key, at, id)
);

-- A recent request of each action and set of attribute names, to try new policies on.
CREATE TABLE samples (
    action  TEXT   NOT NULL,
    form    BIGINT NOT NULL,
    at      BIGINT NOT NULL,
    subject TEXT   NOT NULL,
    cost    BIGINT NOT NULL,
    attrs   TEXT   NOT NULL,
    PRIMARY KEY (action, form)
);

-- Each replica's heartbeat. `on_error: local` divides a limit by the number that are live.
CREATE TABLE replicas (
    id      TEXT   NOT NULL PRIMARY KEY,
    seen_at BIGINT NOT NULL
);
