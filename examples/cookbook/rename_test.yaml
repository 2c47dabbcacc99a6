policies_file: rename.yaml
tests:
  - name: the day ends at midnight in Shanghai
    defaults: {action: change_display_name, subject: u1}
    steps:
      - {at: "2027-01-04T23:30:00+08:00", expect: {allowed: true}}
      - {expect: {allowed: false, retry_after_ms: 1800000}}
      - {at: "2027-01-05T00:00:00+08:00", expect: {allowed: true}}

  - name: each change of handle counts for 14 days, except for staff
    defaults: {action: change_handle, subject: u1}
    steps:
      - {expect: {allowed: true, remaining: 1}}
      - {at: 10d, expect: {allowed: true, remaining: 0}}
      - {at: 13d, expect: {allowed: false, retry_after_ms: 86400000}}
      - {attrs: {staff: true}, expect: {allowed: true}}
      - {at: 14d, expect: {allowed: true, remaining: 0}}

  - name: a change that failed is given back
    defaults: {action: change_display_name, subject: u1}
    steps:
      - {id: try-1, expect: {allowed: true}}
      - {op: refund, id: try-1, expect: {remaining: 1}}
      - {id: try-2, expect: {allowed: true}}
