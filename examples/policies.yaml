# Start a server with these: freqcap serve --bootstrap examples/policies.yaml
# examples/cookbook has more, each with tests.
policies:
  - name: rename-daily
    action: rename_username
    limit: 1
    per: day
    algorithm: calendar
    message: You can change your name once a day.

  - name: comments-hourly
    action: post_comment
    limit: 20
    per: 1h
    algorithm: sliding
    message: You are commenting too fast. Take a short break.

  - name: search-rate
    action: search
    limit: 5
    per: 1s
    algorithm: token_bucket
    burst: 20
