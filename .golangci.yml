version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - gocyclo
    - intrange
    - nilnesserr
    - nolintlint
    - reassign
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    errcheck:
      exclude-functions:
        - (*database/sql.Tx).Rollback
        - (github.com/jackc/pgx/v5.Tx).Rollback
    gocritic:
      disabled-checks: [ifElseChain, singleCaseSwitch]
    gocyclo:
      min-complexity: 15
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point from the transports towards the domain.
    depguard:
      rules:
        client:
          files: ["**/client/*.go", "**/wire/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/freqcap/freqcap/wire]
        service:
          files: ["**/internal/**/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/freqcap/freqcap/client, desc: the service takes its types from wire}
        policy:
          files: ["**/internal/policy/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/freqcap/freqcap/internal/fault
            - github.com/freqcap/freqcap/internal/request
            - github.com/freqcap/freqcap/internal/words
            - net/netip
          deny:
            - {pkg: os, desc: policy does no I/O}
            - {pkg: net, desc: policy does no I/O}
            - {pkg: log, desc: policy does no I/O}
            - {pkg: database/sql, desc: policy does no I/O}
            - {pkg: github.com/jackc, desc: policy does no I/O}
            - {pkg: github.com/redis, desc: policy does no I/O}
            - {pkg: github.com/freqcap/freqcap/internal, desc: policy lies below the other packages}
        transports:
          files: ["**/internal/api/*.go", "**/internal/console/*.go", "**/internal/rls/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/freqcap/freqcap/internal/counter, desc: a transport goes through limiter or admin}
            - {pkg: github.com/freqcap/freqcap/internal/store, desc: a transport goes through limiter or admin}
            - {pkg: github.com/freqcap/freqcap/internal/durable, desc: a transport goes through limiter or admin}
            - {pkg: github.com/freqcap/freqcap/internal/ledger, desc: a transport goes through limiter or admin}
        limiter:
          files: ["**/internal/limiter/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/freqcap/freqcap/internal/durable, desc: the limiter knows the stores only as Counts}
            - {pkg: github.com/freqcap/freqcap/internal/ledger, desc: the limiter knows the stores only as Counts}
            - {pkg: github.com/freqcap/freqcap/internal/store, desc: the limiter knows the stores only as Counts}
        sql:
          files: ["**/internal/**/*.go", "**/cmd/**/*.go", "!**/internal/store/**", "!**/internal/testenv/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: database/sql, desc: all SQL is in store}
            - {pkg: github.com/jackc, desc: all SQL is in store}
            - {pkg: modernc.org/sqlite, desc: all SQL is in store}
        redis:
          files: ["**/internal/**/*.go", "!**/internal/counter/*.go", "!**/internal/testenv/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/redis, desc: only counter talks to Redis}
        wiring:
          files: ["**/internal/**/*.go", "!**/internal/server/*.go", "!$test"]
          list-mode: lax
          deny:
            - {pkg: github.com/freqcap/freqcap/internal/api$, desc: only server imports a transport}
            - {pkg: github.com/freqcap/freqcap/internal/console$, desc: only server imports a transport}
            - {pkg: github.com/freqcap/freqcap/internal/rls$, desc: only server imports a transport}
            - {pkg: github.com/freqcap/freqcap/internal/server$, desc: server wires the other packages and lies above them}

  exclusions:
    presets: [std-error-handling]
    rules:
      # These functions are older than the limit on complexity. Take one off the list when you rework it.
      - linters: [gocyclo]
        path: internal/audit/
        text: \.(guessKeys|addDecision|breach|windows)`
      - linters: [gocyclo]
        path: internal/policy/
        text: (\.inspect|\.limit|`glossJoined)`
      - linters: [gocyclo]
        path: internal/(console|counter|request)/
        text: (\(\*Console\)\.edit|`parseRedisURL|`checkCall)`
      - linters: [gocyclo]
        path: tests/engine/
        text: \((\*model\)\.consume|\*timeline\)\.call)`

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
