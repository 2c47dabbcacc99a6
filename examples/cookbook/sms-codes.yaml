# Text messages cost money, so they are capped by number and by the network that asks.
# Send attrs.phone and attrs.ip. A refusal by any policy charges none of them.
policies:
  - name: sms-resend
    action: [send_login_code, send_reset_code]
    by: [attrs.phone]
    limit: 1
    per: 1m
    algorithm: sliding
    message: A code is on its way. Please wait a minute before asking again.

  - name: sms-per-phone
    action: [send_login_code, send_reset_code]
    by: [attrs.phone]
    limit: 5
    per: 24h
    algorithm: sliding
    message: Too many codes were sent to this number today.

  - name: sms-phones-per-network
    description: Stops one network from working through a list of numbers.
    action: [send_login_code, send_reset_code]
    by: ["subnet(attrs.ip, 24, 64)"]
    distinct: attrs.phone
    limit: 3
    per: 1h
    algorithm: sliding
    ban: {after: 3, within: 10m, for: [1h, 1d]}
