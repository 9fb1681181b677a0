# promtool test rules monitoring/alerts.test.yaml
rule_files:
- alerts.yaml
tests:
- name: CausalwireDown
  interval: 1m
  input_series:
  - series: up{job="causalwire",instance="a"}
    values: '0x40'
  - series: up{job="causalwire",instance="b"}
    values: 1x20 0x20
  alert_rule_test:
  - alertname: CausalwireDown
    eval_time: 20m
    exp_alerts: []
  - alertname: CausalwireDown
    eval_time: 30m
    exp_alerts:
    - exp_labels:
        severity: critical
      exp_annotations:
        summary: No replica answers. Check that the servers run and have their credentials.
- name: CausalwireInternalErrors
  interval: 1m
  input_series:
  - series: causalwire_calls_total{code="INTERNAL"}
    values: _x20 1x20
  alert_rule_test:
  - alertname: CausalwireInternalErrors
    eval_time: 19m
    exp_alerts: []
  - alertname: CausalwireInternalErrors
    eval_time: 22m
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: Work failed inside the server. Look up its request id in the logs.
- name: CausalwireRefusingCalls
  interval: 1m
  input_series:
  - series: causalwire_calls_total{code="OK"}
    values: 0+100x40
  - series: causalwire_calls_total{code="UNAVAILABLE"}
    values: 0+1x20 40+20x20
  alert_rule_test:
  - alertname: CausalwireRefusingCalls
    eval_time: 20m
    exp_alerts: []
  - alertname: CausalwireRefusingCalls
    eval_time: 38m
    exp_alerts:
    - exp_labels:
        severity: critical
      exp_annotations:
        summary: Over 5% of calls are turned away. Add replicas.
- name: CausalwireLongQueue
  interval: 1m
  input_series:
  - series: causalwire_queue_seconds_bucket{le="30.0"}
    values: 0+10x20 200x40
  - series: causalwire_queue_seconds_bucket{le="120.0"}
    values: 0+10x60
  - series: causalwire_queue_seconds_bucket{le="+Inf"}
    values: 0+10x60
  alert_rule_test:
  - alertname: CausalwireLongQueue
    eval_time: 20m
    exp_alerts: []
  - alertname: CausalwireLongQueue
    eval_time: 50m
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: A tenth of jobs wait over 30 s for a worker. Add replicas.
- name: CausalwireWorkersRestarting
  interval: 1m
  input_series:
  - series: causalwire_worker_restarts_total
    values: 0x10 1x10 2+1x20
  alert_rule_test:
  - alertname: CausalwireWorkersRestarting
    eval_time: 20m
    exp_alerts: []
  - alertname: CausalwireWorkersRestarting
    eval_time: 35m
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: Workers keep dying or being killed. Check the logs and the memory limit.
- name: CausalwireBadTokens
  interval: 1m
  input_series:
  - series: causalwire_calls_total{code="UNAUTHENTICATED"}
    values: 0+1x20 80+60x20
  alert_rule_test:
  - alertname: CausalwireBadTokens
    eval_time: 20m
    exp_alerts: []
  - alertname: CausalwireBadTokens
    eval_time: 38m
    exp_alerts:
    - exp_labels:
        severity: warning
      exp_annotations:
        summary: Callers keep sending no valid token. Check whether one was withdrawn too soon.
