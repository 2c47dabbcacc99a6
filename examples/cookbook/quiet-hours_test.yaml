policies_file: quiet-hours.yaml
defaults: {action: send_notification, subject: u1, attrs: {tz: Europe/Berlin}}
tests:
  - name: nothing goes out from 21:00 to 08:00 in the reader's zone
    steps:
      - {at: "2027-01-04T20:59:59+01:00", expect: {allowed: true}}
      - {at: "2027-01-04T21:00:00+01:00", expect: {allowed: false, reason: never}}
      - {attrs: {tz: America/Chicago}, expect: {allowed: true}}
      - {at: "2027-01-05T07:59:59+01:00", expect: {allowed: false}}
      - {at: "2027-01-05T08:00:00+01:00", expect: {allowed: true}}

  - name: the hours follow summer time
    steps:
      - {at: "2027-07-05T05:59:59Z", expect: {allowed: false}}
      - {at: "2027-07-05T06:00:00Z", expect: {allowed: true}}
