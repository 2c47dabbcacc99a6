# Consume before checking a password, so that guesses sent at once cannot slip past the cap.
# After the right password, reset login-account. The subject is the account name, in one spelling.
policies:
  - name: login-account
    action: log_in
    limit: 5
    per: 15m
    algorithm: sliding
    durable: true
    message: Too many wrong passwords. Try again later.

  - name: login-network
    description: Never reset, or an attacker could clear it with an account of their own.
    action: log_in
    by: ["subnet(attrs.ip, 32, 64)"]
    limit: 30
    per: 1h
    algorithm: sliding
    ban: {after: 10, within: 10m, for: [2h, 1d, 1w]}
