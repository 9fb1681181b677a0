# Prometheus alert rules. They expect the scrape job to be named causalwire.
groups:
  - name: causalwire
    rules:
      - alert: CausalwireDown
        expr: max by (namespace) (up{job="causalwire"}) == 0 or absent(up{job="causalwire"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica answers. Check that the servers run and have their credentials.
      - alert: CausalwireInternalErrors
        # A series is born at 1, which increase() does not see.
        expr: >-
          sum by (namespace) (
          increase(causalwire_calls_total{code="INTERNAL"}[15m]) > 0
          or increase(causalwire_jobs_total{code="INTERNAL"}[15m]) > 0
          or (causalwire_calls_total{code="INTERNAL"} unless causalwire_calls_total offset 15m)
          or (causalwire_jobs_total{code="INTERNAL"} unless causalwire_jobs_total offset 15m))
        labels: {severity: warning}
        annotations:
          summary: Work failed inside the server. Look up its request id in the logs.
      - alert: CausalwireRefusingCalls
        expr: >-
          sum by (namespace) (rate(causalwire_calls_total{code="UNAVAILABLE"}[5m]))
          / sum by (namespace) (rate(causalwire_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of calls are turned away. Add replicas.
      - alert: CausalwireLongQueue
        expr: >-
          histogram_quantile(0.9,
          sum by (namespace, le) (rate(causalwire_queue_seconds_bucket[10m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A tenth of jobs wait over 30 s for a worker. Add replicas.
      - alert: CausalwireWorkersRestarting
        expr: sum by (namespace) (increase(causalwire_worker_restarts_total[15m])) > 5
        labels: {severity: warning}
        annotations:
          summary: Workers keep dying or being killed. Check the logs and the memory limit.
      - alert: CausalwireBadTokens
        expr: sum by (namespace) (rate(causalwire_calls_total{code="UNAUTHENTICATED"}[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Callers keep sending no valid token. Check whether one was withdrawn too soon.
