# Prometheus alert rules for hived, scraped as the job "hived". See docs/monitoring.md.
groups:
  - name: hived
    rules:
      - alert: HivedDown
        expr: up{job="hived"} == 0 or absent(up{job="hived"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Prometheus cannot scrape hived.
          description: Agents may be running without their memories. Read the daemon's log, and run hived doctor.

      - alert: HivedRestarting
        expr: changes(process_start_time_seconds{job="hived"}[30m]) >= 3
        labels:
          severity: warning
        annotations:
          summary: hived has restarted {{ $value }} times in half an hour.
          description: If it is being killed for memory, raise its limit, or lower --workers.

      # Callers' own mistakes, such as a wrong key or a bad field, are not the daemon's failures.
      - alert: HivedCallsFailing
        expr: |
          sum by (job, instance) (rate(hived_errors_total{code=~"INTERNAL|UNAVAILABLE"}[5m]))
            / sum by (job, instance) (rate(hived_calls_total[5m])) > 0.01
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: hived is failing {{ $value | humanizePercentage }} of its calls.
          description: The store or the embedder is failing. Check the daemon's log and its disk.

      - alert: HivedTurningCallsAway
        expr: sum by (job, instance) (rate(hived_errors_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: hived has been refusing calls for a quarter of an hour.
          description: A queue is full, or an organisation has spent its allowance, which hived orgs list would show.

      - alert: HivedRecallSlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, le) (rate(hived_call_seconds_bucket{method="Recall"}[5m]))) > 0.25
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: One recall in a hundred takes over {{ $value | humanizeDuration }}.
          description: The dashboard's stage times show where the time goes.

      - alert: HivedQueueBacklog
        expr: min_over_time(hived_queue_depth[1m]) > 100
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.queue }} queue has not drained for ten minutes.
          description: Work arrives as fast as it is done. When the queue is full, calls are refused.

      # A series may begin with the first failure, which increase() alone would miss.
      - alert: HivedBackgroundTaskFailed
        expr: |
          increase(hived_background_failures_total[1h]) > 0
            or (hived_background_failures_total > 0 unless last_over_time(hived_background_failures_total[1h] offset 1h))
        labels:
          severity: warning
        annotations:
          summary: The background task {{ $labels.task }} failed in the last hour.
          description: The daemon's log has the cause.

      - alert: HivedLostItsGpu
        expr: hived_device_info{device="cpu"} and on (job, instance) last_over_time(hived_device_info{device="cuda"}[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: hived embeds on the CPU, and had a GPU within the last day.
          description: Run hived doctor to check the driver. With --device cuda it refuses to start instead.

      - alert: HivedKeysRefused
        expr: sum by (job, instance) (rate(hived_errors_total{code="UNAUTHENTICATED"}[5m])) > 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: More than one call a second has a missing, wrong or revoked key.
          description: An agent may still hold a revoked key. A fail-soft client would carry on with empty recalls.
