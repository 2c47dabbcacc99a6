policies_file: endpoints.yaml
defaults: {subject: key-1}
tests:
  - name: reads and writes share the points
    steps:
      - {action: POST /api/items, repeat: 19, expect: {allowed: true}}
      - {action: GET /api/items, expect: {allowed: true, remaining: 4}}
      - {action: POST /api/items, expect: {allowed: false, retry_after_ms: 100}}
      - {action: GET /about, expect: {allowed: true, reason: no_policy}}

  - name: each report has a counter of its own
    steps:
      - {action: GET /api/reports/sales, repeat: 2, expect: {allowed: true}}
      - {action: GET /api/reports/sales, expect: {allowed: false, policy: api-reports}}
      - {action: GET /api/reports/stock, expect: {allowed: true}}

  - name: exports take turns
    defaults: {action: POST /api/exports, max_wait_ms: 60000}
    steps:
      - {expect: {allowed: true, wait_ms: 0}}
      - {subject: key-2, expect: {allowed: true, wait_ms: 2000}}
      - {repeat: 2, expect: {allowed: true}}
      - {expect: {allowed: false, policy: api-exports, retry_after_ms: 2000}}
