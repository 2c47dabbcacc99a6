-- One row. Every management write locks it, so revisions commit in order and a
-- replica needs only the rows whose revision is above the last that it saw.
CREATE TABLE revision (
    revision   BIGINT NOT NULL,
    last_entry BIGINT NOT NULL
);
INSERT INTO revision (revision, last_entry) VALUES (0, 0);

-- A deletion is a version too, and repeats the spec that it ended.
CREATE TABLE policy_versions (
    name     TEXT    NOT NULL,
    version  BIGINT  NOT NULL,
    series   BIGINT  NOT NULL,
    shape    BIGINT  NOT NULL,
    spec     TEXT    NOT NULL,
    deleted  BOOLEAN NOT NULL,
    author   TEXT    NOT NULL,
    reason   TEXT    NOT NULL,
    saved_at BIGINT  NOT NULL,
    PRIMARY KEY (name, version)
);

-- The latest version of every name that was ever used.
CREATE TABLE policies (
    name     TEXT   NOT NULL PRIMARY KEY,
    version  BIGINT NOT NULL,
    revision BIGINT NOT NULL
);
CREATE INDEX policies_by_revision ON policies (revision);

-- Overrides and bans. They belong to a policy's name, and outlive the policy.
CREATE TABLE exceptions (
    policy    TEXT    NOT NULL,
    key       BYTEA   NOT NULL,
    kind      TEXT    NOT NULL,
    starts_at BIGINT  NOT NULL,
    ends_at   BIGINT  NOT NULL,
    amount    BIGINT  NOT NULL,
    burst     BIGINT  NOT NULL,
    step      BIGINT  NOT NULL,
    shadow    BOOLEAN NOT NULL,
    removed   BOOLEAN NOT NULL,
    author    TEXT    NOT NULL,
    reason    TEXT    NOT NULL,
    saved_at  BIGINT  NOT NULL,
    revision  BIGINT  NOT NULL,
    PRIMARY KEY (policy, key, kind)
);
CREATE INDEX exceptions_by_revision ON exceptions (revision);

CREATE TABLE api_keys (
    id         BIGINT  NOT NULL PRIMARY KEY,
    hash       BYTEA   NOT NULL UNIQUE,
    name       TEXT    NOT NULL,
    role       TEXT    NOT NULL,
    actions    TEXT    NOT NULL,
    author     TEXT    NOT NULL,
    created_at BIGINT  NOT NULL,
    revoked_at BIGINT  NOT NULL,
    replaced   BOOLEAN NOT NULL,
    revision   BIGINT  NOT NULL
);

CREATE TABLE history (
    id       BIGINT NOT NULL PRIMARY KEY,
    saved_at BIGINT NOT NULL,
    author   TEXT   NOT NULL,
    kind     TEXT   NOT NULL,
    verb     TEXT   NOT NULL,
    name     TEXT   NOT NULL,
    key      BYTEA,
    reason   TEXT   NOT NULL,
    detail   TEXT   NOT NULL
);
CREATE INDEX history_by_name ON history (name, key, id);
CREATE INDEX history_by_kind ON history (kind, id);
