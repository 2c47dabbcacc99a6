# Prometheus alert rules, for a scrape job named freqcap. docs/operations.md says what each fault does.
groups:
  - name: freqcap
    rules:
      - alert: FreqcapDown
        expr: absent(up{job="freqcap"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No freqcap replica can be scraped.
          description: A replica that is still waiting for its stores also fails its scrape; its log says why.

      - alert: FreqcapReplicaDown
        expr: up{job="freqcap"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped."

      - alert: FreqcapStoreDown
        expr: freqcap_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write to its {{ $labels.store }} store."
          description: The counters store is Redis, and the database store is Postgres.

      - alert: FreqcapDegraded
        expr: sum by (job) (rate(freqcap_degraded_total[5m])) > 0.01 * sum by (job) (rate(freqcap_decisions_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of decisions are degraded.
          description: If both stores are up, look for a Postgres that is slow, or a long recount after a change of policy.

      - alert: FreqcapStoresNotWhole
        expr: min by (job) (freqcap_stores_whole) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One store lacks what the other has.
          description: Until that ends, a failure of the other store can let a durable cap be passed.

      - alert: FreqcapChargesOwed
        expr: max by (job) (freqcap_ledger_owed) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Redis holds the charges of {{ $value }} calls that Postgres does not have."
          description: They are lost if Redis loses its data before Postgres is back.

      - alert: FreqcapPendingListFilling
        expr: max by (job) (freqcap_ledger_owed) > 200000
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} calls wait for Postgres."
          description: Once they fill --pending-limit, on_error decides durable policies, which by default refuses.

      - alert: FreqcapShedding
        expr: sum by (job) (rate(freqcap_problems_total{status="503"}[5m])) > 0.01 * sum by (job) (rate(freqcap_call_duration_seconds_count[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: There is more than one 503 for every hundred calls.
          description: With both stores up, this is overload. Each request that fails within a batch counts.

      - alert: FreqcapFailing
        expr: rate(freqcap_problems_total{status="500"}[5m]) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} answers with 500."
          description: A store refuses what it is sent, as after a change of password or ACL. The log has the cause.

      - alert: FreqcapSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(freqcap_call_duration_seconds_bucket{call="consume"}[5m]))) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One consume in a hundred takes more than 100 ms.
