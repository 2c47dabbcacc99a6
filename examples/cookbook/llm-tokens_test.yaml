policies_file: llm-tokens.yaml
defaults: {action: llm_completion, subject: team-1}
tests:
  - name: settling returns what the estimate held back
    steps:
      - {id: a, attrs: {tokens: 5000}, expect: {allowed: true}}
      - {id: b, attrs: {tokens: 2000}, expect: {allowed: false, policy: llm-tokens-minute, retry_after_ms: 10000}}
      - {op: settle, id: a, attrs: {tokens: 800}, expect: {limits: [{policy: llm-tokens-month, remaining: 99200}]}}
      - {id: b, attrs: {tokens: 2000}, expect: {allowed: true}}

  - name: two calls run at once
    defaults: {attrs: {tokens: 10}}
    steps:
      - {id: a, expect: {allowed: true}}
      - {id: b, expect: {allowed: true}}
      - {id: c, expect: {allowed: false, policy: llm-in-flight}}
      - {op: settle, id: a}
      - {id: c, expect: {allowed: true}}

  - name: a long answer may overdraw the month
    steps:
      - {id: a, attrs: {tokens: 100}, expect: {allowed: true}}
      - {op: settle, id: a, attrs: {tokens: 120000}}
      - {at: 1d, id: b, attrs: {tokens: 1}, expect: {allowed: false, policy: llm-tokens-month}}
      - {at: "2027-02-01T00:00:00Z", id: b, attrs: {tokens: 1}, expect: {allowed: true}}
