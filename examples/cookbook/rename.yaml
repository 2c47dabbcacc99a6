# A display name may change once in each calendar day, and a handle twice in any 14 days.
policies:
  - name: display-name-daily
    action: change_display_name
    limit: 1
    per: day
    algorithm: calendar
    timezone: Asia/Shanghai
    message: You can change your display name once a day.

  - name: handle-fortnightly
    action: change_handle
    when: "!has(attrs.staff) || !attrs.staff"
    limit: 2
    per: 14d
    algorithm: sliding
    message: You can change your handle twice in 14 days.
