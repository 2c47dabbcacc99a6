policies:
  - name: site-per-network
    action: site
    by: ["subnet(attrs.ip, 32, 64)"]
    limit: 5
    per: 1m
    algorithm: sliding
    message: Too many requests from your network.

  - name: api-per-user
    action: api
    limit: 3
    per: 1m
    algorithm: sliding
    message: You have used this minute's calls.
