# Trusted members may like more. Send attrs.trust, and an id for each like so that undoing it can
# be a refund.
policies:
  - name: likes-daily
    action: like_post
    limit: 50
    per: 24h
    algorithm: sliding
    tiers:
      - {when: "has(attrs.staff) && attrs.staff", limit: unlimited}
      - {when: "attrs.trust >= 4", limit: 150}
      - {when: "attrs.trust == 3", limit: 100}
      - {when: "attrs.trust == 2", limit: 75}
    message: You have used all of today's likes.
