# Consume with an id and an estimate in attrs.tokens; settle with the real figure afterwards.
policies:
  - name: llm-tokens-minute
    action: llm_completion
    cost: attrs.tokens
    limit: 6000
    per: 1m
    algorithm: token_bucket

  - name: llm-tokens-month
    action: llm_completion
    cost: attrs.tokens
    limit: 100000
    per: month
    algorithm: calendar
    tiers:
      - {when: "has(attrs.plan) && attrs.plan == 'pro'", limit: 5000000}
    message: This month's tokens are used up.

  - name: llm-in-flight
    description: A call that is never settled frees its place after five minutes.
    action: llm_completion
    limit: 2
    per: 5m
    algorithm: concurrency
