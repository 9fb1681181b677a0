# Helm values for prometheus-adapter, of which a cluster has one. Add this rule to its others.
rules:
  custom:
    - seriesQuery: causalwire_queued_jobs{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name:
        as: causalwire_jobs_per_core
      # Running jobs count too, or a fleet that just keeps up would look idle.
      metricsQuery: >-
        sum by (<<.GroupBy>>) (
        (avg_over_time(causalwire_queued_jobs{<<.LabelMatchers>>}[1m])
        + avg_over_time(causalwire_running_jobs{<<.LabelMatchers>>}[1m]))
        / causalwire_cores{<<.LabelMatchers>>})
