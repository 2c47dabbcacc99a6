-- Exact counts of consumes and records, for each policy and each action, by the minute and by the hour.
CREATE TABLE totals (
    grain     BIGINT NOT NULL,
    kind      TEXT   NOT NULL,
    at        BIGINT NOT NULL,
    name      TEXT   NOT NULL,
    decisions BIGINT NOT NULL,
    allowed   BIGINT NOT NULL,
    refused   BIGINT NOT NULL,
    shadow    BIGINT NOT NULL,
    degraded  BIGINT NOT NULL,
    failed    BIGINT NOT NULL,
    no_policy BIGINT NOT NULL,
    folded    BIGINT NOT NULL,
    PRIMARY KEY (grain, kind, at, name)
);

-- Single calls with their answers. Under a flood only some are kept.
CREATE TABLE decisions (
    at         BIGINT  NOT NULL,
    id         BIGINT  NOT NULL,
    cost       BIGINT,
    max_wait   BIGINT  NOT NULL,
    partial    BOOLEAN NOT NULL,
    allowed    BOOLEAN NOT NULL,
    op         TEXT    NOT NULL,
    action     TEXT    NOT NULL,
    subject    BYTEA   NOT NULL,
    request_id TEXT    NOT NULL,
    attrs      TEXT    NOT NULL,
    verdict    TEXT    NOT NULL,
    PRIMARY KEY (at, id)
);
CREATE INDEX decisions_by_subject ON decisions (subject, at);

-- Finds a decision by a value of one of its keys, other than its subject or action.
CREATE TABLE mentions (
    value BYTEA  NOT NULL,
    at    BIGINT NOT NULL,
    id    BIGINT NOT NULL,
    PRIMARY KEY (value, at, id)
);
CREATE INDEX mentions_by_time ON mentions /*postgres USING brin */ (at);

-- How often a key was refused, would have been, or was refunded in an hour, or used its whole cap in a day.
CREATE TABLE tallies (
    kind    BIGINT NOT NULL,
    at      BIGINT NOT NULL,
    policy  BYTEA  NOT NULL,
    key     BYTEA  NOT NULL,
    count   BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    PRIMARY KEY (kind, at, policy, key)
);

-- Which subjects sent which attribute values. The instants are the starts of days.
CREATE TABLE links (
    value     BYTEA  NOT NULL,
    attribute BYTEA  NOT NULL,
    subject   BYTEA  NOT NULL,
    action    BYTEA  NOT NULL,
    first_at  BIGINT NOT NULL,
    at        BIGINT NOT NULL,
    PRIMARY KEY (value, attribute, subject, action)
);
CREATE INDEX links_by_subject ON links (subject);

-- The last batch that each replica's recorder stored, so that one sent again does not count twice.
CREATE TABLE recorders (
    id    BIGINT NOT NULL PRIMARY KEY,
    batch BIGINT NOT NULL,
    at    BIGINT NOT NULL
);

CREATE INDEX charges_by_time ON charges /*postgres USING brin */ (at) /*postgres WITH (autosummarize = on) */;

-- Runs of audits, and back-tests. A scheduled run claims its period; `alive_at` is on the real clock.
CREATE TABLE jobs (
    id        BIGINT  NOT NULL PRIMARY KEY,
    kind      TEXT    NOT NULL,
    period    BIGINT,
    state     TEXT    NOT NULL,
    author    TEXT    NOT NULL,
    at        BIGINT  NOT NULL,
    ended_at  BIGINT  NOT NULL,
    alive_at  BIGINT  NOT NULL,
    cancelled BOOLEAN NOT NULL,
    detail    TEXT    NOT NULL,
    findings  TEXT    NOT NULL,
    UNIQUE (kind, period)
);
CREATE INDEX jobs_by_kind ON jobs (kind, id);
CREATE UNIQUE INDEX jobs_running ON jobs (kind) WHERE state = 'running' AND kind <> 'backtest';

-- `last_entry` is how far the history has been searched for bans to tell of.
CREATE TABLE webhooks (
    name       TEXT   NOT NULL PRIMARY KEY,
    url        TEXT   NOT NULL,
    secret     TEXT   NOT NULL,
    events     TEXT   NOT NULL,
    spike_min  BIGINT NOT NULL,
    author     TEXT   NOT NULL,
    at         BIGINT NOT NULL,
    last_entry BIGINT NOT NULL
);

-- The outbox. Every replica gives an event the same id, so it is queued once.
CREATE TABLE deliveries (
    webhook  TEXT   NOT NULL,
    id       TEXT   NOT NULL,
    event    TEXT   NOT NULL,
    at       BIGINT NOT NULL,
    body     TEXT   NOT NULL,
    state    TEXT   NOT NULL,
    attempts BIGINT NOT NULL,
    next_at  BIGINT NOT NULL,
    outcome  TEXT   NOT NULL,
    PRIMARY KEY (webhook, id)
);
CREATE INDEX deliveries_due ON deliveries (webhook, next_at) WHERE state = 'pending';
