# Marketing is capped for each channel in the reader's own day, and over all channels in any week.
# Send attrs.channel, and attrs.tz where it is known.
policies:
  - name: marketing-daily
    action: send_campaign
    by: [subject, attrs.channel]
    limit: 1
    per: day
    algorithm: calendar
    timezone_from: "has(attrs.tz) ? attrs.tz : 'America/New_York'"

  - name: marketing-weekly
    action: send_campaign
    limit: 3
    per: 7d
    algorithm: sliding
