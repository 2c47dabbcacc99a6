# The action is the method and the route, such as "GET /api/items/{id}".
policies:
  - name: api-points
    description: One budget over the whole API. A read costs 1 and a write 5.
    action: "* /api/*"
    cost: "action.startsWith('GET ') ? 1 : 5"
    limit: 600
    per: 1m
    algorithm: token_bucket
    burst: 100

  - name: api-reports
    description: Each report is counted by itself.
    action: "GET /api/reports/*"
    by: [subject, action]
    limit: 2
    per: 1m
    algorithm: fixed

  - name: api-exports
    description: One export starts every two seconds, whoever asks, and three more may queue.
    action: POST /api/exports
    by: []
    limit: 1
    per: 2s
    algorithm: leaky_bucket
    queue: 3
