policies_file: sms-codes.yaml
defaults: {action: send_login_code, attrs: {phone: "+15550100", ip: 203.0.113.1}}
tests:
  - name: both kinds of code share one budget, and impatience costs nothing
    steps:
      - {expect: {allowed: true}}
      - {at: 20s, action: send_reset_code, repeat: 10, expect: {allowed: false, policy: sms-resend, retry_after_ms: 40000}}
      - {at: 1m, expect: {allowed: true, limits: [{policy: sms-per-phone, remaining: 3}]}}
      - {at: 2m, expect: {allowed: true}}
      - {at: 3m, expect: {allowed: true}}
      - {at: 4m, expect: {allowed: true}}
      - {at: 23h, expect: {allowed: false, policy: sms-per-phone, retry_after_ms: 3600000}}

  - name: a network that tries many numbers is banned
    steps:
      - {attrs: {phone: "+15550101"}, expect: {allowed: true}}
      - {attrs: {phone: "+15550102", ip: 203.0.113.2}, expect: {allowed: true}}
      - {attrs: {phone: "+15550103", ip: 203.0.113.3}, expect: {allowed: true}}
      - {attrs: {phone: "+15550104"}, repeat: 3, expect: {allowed: false, policy: sms-phones-per-network}}
      - {at: 30m, attrs: {phone: "+15550101"}, expect: {allowed: false, reason: banned}}
      - {attrs: {phone: "+15550104", ip: 198.51.100.1}, expect: {allowed: true}}

  - name: a request with no number is an error, not a shared counter
    steps:
      - {attrs: {phone: null}, expect: {error: phone}}
