# A limit of 0 with a condition on the time is a curfew. Send attrs.tz.
policies:
  - name: quiet-hours
    action: send_notification
    when: "now.getHours(attrs.tz) >= 21 || now.getHours(attrs.tz) < 8"
    limit: 0
    per: day
    algorithm: fixed
    message: Notifications wait until 08:00.
