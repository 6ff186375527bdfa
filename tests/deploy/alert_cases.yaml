# For `promtool test rules`. Each alert fires for the instance "sick", and stays quiet for "well".
rule_files: [../../deploy/alerts.yaml]
tests:
  - name: each alert fires on its fault and only there
    interval: 1m
    input_series:
      - {series: 'up{job="hived", instance="sick"}', values: 1 1 0x30}
      - {series: 'up{job="hived", instance="well"}', values: 1x18 0 1x10}
      - {series: 'process_start_time_seconds{job="hived", instance="sick"}', values: 1 2 3 4x30}
      - {series: 'process_start_time_seconds{job="hived", instance="well"}', values: 1 2x30}
      - {series: 'hived_calls_total{job="hived", instance="sick", method="Recall"}', values: 0+1000x30}
      - {series: 'hived_calls_total{job="hived", instance="well", method="Recall"}', values: 0+1000x30}
      - {series: 'hived_errors_total{job="hived", instance="sick", method="Recall", code="UNAVAILABLE"}', values: 0+50x30}
      - {series: 'hived_errors_total{job="hived", instance="sick", method="Recall", code="UNAUTHENTICATED"}', values: 0+120x30}
      - {series: 'hived_errors_total{job="hived", instance="sick", method="Remember", code="RESOURCE_EXHAUSTED"}', values: 0+1x30}
      - {series: 'hived_errors_total{job="hived", instance="well", method="Remember", code="RESOURCE_EXHAUSTED"}', values: 0x15 9x15}
      - {series: 'hived_errors_total{job="hived", instance="well", method="Recall", code="INVALID_ARGUMENT"}', values: 0+500x30}
      - {series: 'hived_call_seconds_bucket{job="hived", instance="sick", method="Recall", le="0.25"}', values: 0+90x30}
      - {series: 'hived_call_seconds_bucket{job="hived", instance="sick", method="Recall", le="1.0"}', values: 0+100x30}
      - {series: 'hived_call_seconds_bucket{job="hived", instance="sick", method="Recall", le="+Inf"}', values: 0+100x30}
      - {series: 'hived_call_seconds_bucket{job="hived", instance="well", method="Recall", le="0.25"}', values: 0+100x30}
      - {series: 'hived_call_seconds_bucket{job="hived", instance="well", method="Recall", le="+Inf"}', values: 0+100x30}
      - {series: 'hived_queue_depth{job="hived", instance="sick", queue="writes"}', values: 500x30}
      - {series: 'hived_queue_depth{job="hived", instance="well", queue="writes"}', values: 500x14 0 500x14}
      - {series: 'hived_background_failures_total{job="hived", instance="sick", task="prune"}', values: _x10 1x20}
      - {series: 'hived_background_failures_total{job="hived", instance="well", task="prune"}', values: 0x30}
      - {series: 'hived_device_info{job="hived", instance="sick", device="cuda"}', values: 1 1 stale}
      - {series: 'hived_device_info{job="hived", instance="sick", device="cpu"}', values: _ _ 1x30}
      - {series: 'hived_device_info{job="hived", instance="well", device="cpu"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="HivedDown", instance="sick"}', value: 1}
          - {labels: '{alertname="HivedRestarting", instance="sick"}', value: 1}
          - {labels: '{alertname="HivedCallsFailing", instance="sick"}', value: 1}
          - {labels: '{alertname="HivedTurningCallsAway", instance="sick"}', value: 1}
          - {labels: '{alertname="HivedRecallSlow", instance="sick"}', value: 1}
          - {labels: '{alertname="HivedQueueBacklog", instance="sick"}', value: 1}
          - {labels: '{alertname="HivedBackgroundTaskFailed", instance="sick"}', value: 1}
          - {labels: '{alertname="HivedLostItsGpu", instance="sick"}', value: 1}
          - {labels: '{alertname="HivedKeysRefused", instance="sick"}', value: 1}

  - name: a target that has vanished is down, and an old failure is forgotten
    interval: 1m
    input_series:
      - {series: 'hived_background_failures_total{job="hived", instance="well", task="prune"}', values: 1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="HivedDown"}', value: 1}
