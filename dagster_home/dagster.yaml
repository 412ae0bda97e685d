telemetry:
  enabled: false
nux:
  enabled: false
run_monitoring:
  enabled: true
  poll_interval_seconds: 30
  free_slots_after_run_end_seconds: 30
run_retries:
  enabled: true
  max_retries: 1
  # Only a crashed worker is retried: a step that failed has said why, and would fail again.
  retry_on_asset_or_op_failure: false
concurrency:
  runs:
    max_concurrent_runs: 3
  pools:
    default_limit: 1
    granularity: op
retention:
  sensor:
    purge_after_days:
      skipped: 2
