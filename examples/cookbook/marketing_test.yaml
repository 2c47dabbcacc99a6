policies_file: marketing.yaml
defaults: {action: send_campaign, subject: u1, attrs: {channel: push, tz: Asia/Tokyo}}
tests:
  - name: one a day on each channel, and three a week in all
    steps:
      - {at: "2027-01-04T23:00:00+09:00", expect: {allowed: true}}
      - {expect: {allowed: false, policy: marketing-daily, retry_after_ms: 3600000}}
      - {attrs: {channel: email}, expect: {allowed: true}}
      - {at: "2027-01-05T00:00:00+09:00", expect: {allowed: true}}
      - {at: "2027-01-06T09:00:00+09:00", expect: {allowed: false, policy: marketing-weekly}}

  - name: a reader with no zone gets the company's
    defaults: {attrs: {tz: null}}
    steps:
      - {at: "2027-01-04T23:00:00-05:00", expect: {allowed: true}}
      - {expect: {allowed: false, retry_after_ms: 3600000}}

  - name: a message that must go out is recorded, and uses up the cap
    steps:
      - {op: record, repeat: 2, expect: {allowed: true}}
      - {expect: {allowed: false, policy: marketing-daily}}
