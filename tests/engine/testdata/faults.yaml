# Ways in which limiters are known to break, each reduced to a timeline with the right result.
defaults: {action: a, subject: u1}
tests:
  - name: "lost expiry: a window opened by a large cost ends"
    policies: [{name: p, action: a, limit: 33, per: 1m, algorithm: fixed}]
    steps:
      - {cost: 33, expect: {allowed: true, limits: [{policy: p, reset_at: 1m}]}}
      - {at: 1m, cost: 33, expect: {allowed: true}}

  - name: "renewed expiry: steady traffic under the limit always passes"
    policies: [{name: p, action: a, limit: 2, per: 1m, algorithm: fixed}]
    steps:
      - {expect: {allowed: true}}
      - {at: 30s, expect: {allowed: true}}
      - {at: 60s, expect: {allowed: true}}
      - {at: 90s, expect: {allowed: true}}
      - {at: 120s, expect: {allowed: true}}

  - name: "last millisecond: every window holds until its end and no longer"
    policies:
      - {name: fixed, action: fixed, limit: 1, per: 1m, algorithm: fixed}
      - {name: calendar, action: calendar, limit: 1, per: 1m, algorithm: calendar}
      - {name: sliding, action: sliding, limit: 1, per: 1m, algorithm: sliding}
    steps:
      - {action: fixed}
      - {action: calendar}
      - {action: sliding}
      - {at: 59999ms, action: fixed, expect: &early {allowed: false, retry_after_ms: 1}}
      - {action: calendar, expect: *early}
      - {action: sliding, expect: *early}
      - {at: 1m, action: fixed, expect: {allowed: true}}
      - {action: calendar, expect: {allowed: true}}
      - {action: sliding, expect: {allowed: true}}
      - {at: 60001ms, action: fixed, expect: &late {allowed: false, retry_after_ms: 59999}}
      - {action: calendar, expect: *late}
      - {action: sliding, expect: *late}

  - name: "expiry rounded down: a bucket that refills within a millisecond still limits"
    policies: [{name: p, action: a, limit: 1000000, per: 1s, algorithm: token_bucket, burst: 2}]
    steps:
      - {repeat: 2, expect: {allowed: true}}
      - {expect: {allowed: false, retry_after_ms: 1}}

  - name: "long spans: a leap year has 366 days"
    policies: [{name: p, action: a, limit: 1, per: year, algorithm: calendar}]
    steps:
      - {at: "2028-01-01T00:00:00Z", expect: {allowed: true}}
      - {expect: {allowed: false, retry_after_ms: 31622400000}}

  - name: "long spans: rate times idle time does not overflow"
    policies: [{name: p, action: a, limit: 1000000000000, per: 1ms, algorithm: token_bucket}]
    steps:
      - {cost: 1000000000000, expect: {allowed: true, remaining: 0}}
      - {at: 30000d, cost: 999999999999, expect: {allowed: true, remaining: 1}}

  - name: "long spans: the largest limit over ten years is exact"
    policies: [{name: p, action: a, limit: 999999999999, per: 3650d, algorithm: token_bucket}]
    steps:
      - {cost: 999999999999, expect: {allowed: true, remaining: 0}}
      - {at: 1825d, cost: 500000000000, expect: {allowed: false, remaining: 499999999999, retry_after_ms: 1}}

  - name: "large numbers are not written with an exponent"
    policies: [{name: p, action: a, limit: 1000000000000, per: 1m, algorithm: fixed}]
    steps:
      - {cost: 100000000, repeat: 2}
      - {cost: 999799999999, expect: {allowed: true, remaining: 1}}

  - name: "key collision: separators and braces in a value are only text"
    policies:
      - {name: p, action: a, by: [subject, attrs.x], limit: 1, per: 1m, algorithm: fixed}
      - {name: q, action: a, by: [subject, attrs.x], limit: 2, per: 1m, algorithm: fixed}
    steps:
      - {subject: "a:b", attrs: {x: c}, expect: &own {allowed: true, limits: [{policy: p, used: 1}, {policy: q, used: 1}]}}
      - {subject: a, attrs: {x: "b:c"}, expect: *own}
      - {subject: "a}", attrs: {x: "{b"}, expect: *own}
      - {subject: "{}a", attrs: {x: b}, id: "}{", expect: *own}
      - {subject: "}", attrs: {x: b}, id: "{x}", expect: *own}
      - {subject: "%7D", attrs: {x: b}, expect: *own}
      - {subject: A, attrs: {x: "b:c"}, expect: *own}

  - name: "address tricks: a mapped IPv4 address is that address"
    policies: [{name: p, action: a, by: ["subnet(attrs.ip, 32, 64)"], limit: 1, per: 1m, algorithm: fixed}]
    steps:
      - {attrs: {ip: "::ffff:203.0.113.1"}, expect: {allowed: true}}
      - {attrs: {ip: "::ffff:203.0.113.2"}, expect: {allowed: true}}
      - {attrs: {ip: 203.0.113.1}, expect: {allowed: false}}
      - {attrs: {ip: unknown}, expect: {error: 400}}

  - name: "same-instant entries: each counts"
    policies: [{name: p, action: a, limit: 100, per: 1m, algorithm: sliding}]
    steps:
      - {repeat: 100, expect: {allowed: true}}
      - {expect: {allowed: false}}

  - name: "refusals charged: a raised limit admits the difference"
    policies: [{name: p, action: a, limit: 10, per: 1h, algorithm: fixed, tiers: [{when: has(attrs.raised), limit: 20}]}]
    steps:
      - {repeat: 50}
      - {attrs: {raised: true}, repeat: 10, expect: {allowed: true}}
      - {attrs: {raised: true}, expect: {allowed: false}}

  - name: "oversized cost: a fresh bucket or log refuses it for good"
    policies:
      - {name: p, action: a, limit: 5, per: 1m, algorithm: sliding}
      - {name: q, action: b, limit: 5, per: 1m, algorithm: token_bucket}
    steps:
      - {cost: 10, expect: &never {allowed: false, reason: never, remaining: 5, retry_after_ms: null}}
      - {action: b, cost: 10, max_wait_ms: 600000, expect: *never}

  - name: "work grows with cost: one entry holds a trillion"
    policies: [{name: p, action: a, limit: 1000000000000, per: 1m, algorithm: sliding}]
    steps:
      - {cost: 999999999999, expect: {allowed: true, remaining: 1}}

  - name: "refund mints quota: not for nothing, not twice, not into the next window"
    policies: [{name: p, action: a, limit: 2, per: 1m, algorithm: fixed}]
    steps:
      - {op: refund, id: r1, expect: {error: 404}}
      - {id: r1}
      - {id: r2}
      - {op: refund, id: r1, repeat: 2, expect: {remaining: 1}}
      - {op: settle, id: r1, cost: 0, expect: {remaining: 1}}
      - {op: refund, id: r2, subject: u2, expect: {error: 404}}
      - {at: 1m, repeat: 2}
      - {op: refund, id: r2, expect: {remaining: 0}}

  - name: "refund mints quota: not into a counter that was reset"
    policies: [{name: p, action: a, limit: 1, per: day, algorithm: calendar}]
    steps:
      - {id: r1}
      - {op: reset, policy: p, expect: {remaining: 1}}
      - {id: r2, expect: {allowed: true}}
      - {op: refund, id: r1, expect: {remaining: 0}}

  - name: "rounding: a first request passes, and no token comes early"
    policies: [{name: p, action: a, limit: 49, per: 1s, algorithm: token_bucket, burst: 1}]
    steps:
      - {expect: {allowed: true}}
      - {at: 20ms, repeat: 5, expect: {allowed: false, retry_after_ms: 1}}
      - {at: 21ms, expect: {allowed: true}}

  - name: "limit 0: every algorithm refuses, and a record does not divide by it"
    policies:
      - {name: fixed, action: [a, fixed], limit: 0, per: 1m, algorithm: fixed}
      - {name: tokens, action: [a, tokens], limit: 0, per: 1m, algorithm: token_bucket, burst: 5}
      - {name: warm, action: [a, warm], limit: 0, per: 1m, algorithm: token_bucket, warmup: 1m}
      - {name: leaky, action: [a, leaky], limit: 0, per: 1m, algorithm: leaky_bucket, queue: 5}
      - {name: holds, action: [a, holds], limit: 0, per: 1m, algorithm: concurrency}
    defaults: {id: r1, max_wait_ms: 600000}
    steps:
      - {action: fixed, expect: &closed {allowed: false, reason: never, remaining: 0}}
      - {action: tokens, expect: *closed}
      - {action: warm, expect: *closed}
      - {action: leaky, expect: *closed}
      - {action: holds, expect: *closed}
      - {op: record, expect: {allowed: true, remaining: 0}}

  - name: "limit changed: after 10 becomes 3, the wait is for the eighth charge to end"
    policies: [{name: p, action: a, limit: 10, per: 1m, algorithm: sliding, tiers: [{when: has(attrs.lowered), limit: 3}]}]
    steps:
      - {cost: 7}
      - {at: 10s}
      - {at: 20s, cost: 2}
      - {attrs: {lowered: true}, expect: {allowed: false, remaining: 0, retry_after_ms: 50000}}

  - name: "wobbling reset: every answer of a window gives the same end"
    policies: [{name: p, action: a, limit: 2, per: 1m, algorithm: fixed}]
    steps:
      - {at: 499ms, expect: {limits: &end [{policy: p, reset_at: 60499ms}]}}
      - {at: 1500ms, expect: {limits: *end}}
      - {at: 2999ms, expect: {allowed: false, remaining: 0, limits: *end}}

  - name: "daylight saving: a day may last 25 hours"
    policies: [{name: p, action: a, limit: 1, per: day, algorithm: calendar, timezone: Europe/Berlin}]
    steps:
      - {at: "2027-10-31T00:00:00+02:00", expect: {allowed: true}}
      - {expect: {allowed: false, retry_after_ms: 90000000}}

  - name: "a repeat with other contents is a conflict, and a missing attribute charges nothing"
    policies:
      - {name: p, action: a, limit: 5, per: 1m, algorithm: fixed}
      - {name: q, action: a, by: [attrs.x], limit: 5, per: 1m, algorithm: fixed}
    steps:
      - {id: r1, attrs: {x: 1}}
      - {id: r1, attrs: {x: 1}, cost: 2, expect: {error: 409}}
      - {expect: {error: 400}}
      - {op: peek, attrs: {x: 1}, expect: {remaining: 4}}

  - name: "strikes are kept while an old ban is forgotten"
    policies: [{name: p, action: a, limit: 0, per: 1m, algorithm: fixed, ban: {after: 2, for: [1m, 1h]}}]
    steps:
      - {repeat: 2}
      - {at: 30d, expect: {reason: never}}
      - {subject: u2, repeat: 2}
      - {expect: {reason: banned}}

  - name: "a shadow policy settles nothing of a call that it would have refused"
    policies: [{name: p, action: a, limit: 1, per: 1m, algorithm: fixed, mode: shadow}]
    steps:
      - {id: r1, cost: 2, expect: {limits: [{policy: p, would_refuse: true}]}}
      - {op: settle, id: r1, cost: 2, expect: {limits: [{policy: p, used: 0}]}}
