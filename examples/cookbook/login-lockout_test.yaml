policies_file: login-lockout.yaml
defaults: {action: log_in, subject: ada, attrs: {ip: "2001:db8::1"}}
tests:
  - name: five wrong passwords lock the account, from any address
    steps:
      - {repeat: 5, expect: {allowed: true}}
      - {at: 5m, attrs: {ip: 198.51.100.7}, expect: {allowed: false, policy: login-account, retry_after_ms: 600000}}
      - {at: 15m, expect: {allowed: true}}

  - name: the right password clears the account's count and not the network's
    steps:
      - {repeat: 4, expect: {allowed: true}}
      - {op: reset, policy: login-account}
      - op: peek
        expect: {limits: [{policy: login-account, remaining: 5}, {policy: login-network, remaining: 26}]}

  - name: a network that keeps guessing is banned, whichever address it uses
    steps:
      - {op: record, subject: others, cost: 29}
      - {expect: {allowed: true}}
      - {attrs: {ip: "2001:db8::2"}, repeat: 10, expect: {allowed: false, policy: login-network}}
      - {at: 1h, attrs: {ip: "2001:db8::3"}, expect: {allowed: false, reason: banned, retry_after_ms: 3600000}}
      - {at: 2h, expect: {allowed: true}}
