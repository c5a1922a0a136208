# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an inbox whose oldest event keeps ageing alerts once, and a passing delay does not
    interval: 1m
    input_series:
      - {series: 'turnstream_backlog_oldest_seconds{inbox="turns", instance="a"}', values: 0+60x10}
      - {series: 'turnstream_backlog_oldest_seconds{inbox="turns", instance="b"}', values: 0+60x10}
      - {series: 'turnstream_backlog_oldest_seconds{inbox="queries", instance="a"}', values: 0 0 0 90 90 0x5}
    alert_rule_test:
      - {eval_time: 3m, alertname: TurnstreamInboxStalled, exp_alerts: []}
      - eval_time: 4m
        alertname: TurnstreamInboxStalled
        exp_alerts:
          - exp_labels: {severity: critical, inbox: turns}
            exp_annotations:
              summary: An event has waited in turns for 4m 0s
              runbook: docs/monitoring.md#turnstreaminboxstalled

  - name: refusals alert while they go on
    interval: 1m
    input_series:
      - {series: 'turnstream_inbox_refusals_total{inbox="turns"}', values: 0 0 0 7x20}
    alert_rule_test:
      - {eval_time: 2m, alertname: TurnstreamInboxRefusing, exp_alerts: []}
      - {eval_time: 10m, alertname: TurnstreamInboxRefusing, exp_alerts: []}
      - eval_time: 4m
        alertname: TurnstreamInboxRefusing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A full inbox is refusing events
              runbook: docs/monitoring.md#turnstreaminboxrefusing

  - name: unowned partitions alert, and a handover does not
    interval: 1m
    input_series:
      - {series: 'turnstream_partitions_unowned{service="emotion"}', values: 0 0 8x5}
      - {series: 'turnstream_partitions_unowned{service="skills"}', values: 0 0 0 8 0x4}
    alert_rule_test:
      - {eval_time: 2m, alertname: TurnstreamPartitionUnowned, exp_alerts: []}
      - eval_time: 3m
        alertname: TurnstreamPartitionUnowned
        exp_alerts:
          - exp_labels: {severity: critical, service: emotion}
            exp_annotations:
              summary: No worker serves 8 of the emotion partitions
              runbook: docs/monitoring.md#turnstreampartitionunowned

  - name: dead letters alert until they are retried or dropped
    interval: 1m
    input_series:
      - {series: 'turnstream_dead_letters_stored{inbox="turns"}', values: 0 0 2 2 0}
      - {series: 'turnstream_dead_letters_stored{inbox="intents"}', values: 0x4}
    alert_rule_test:
      - {eval_time: 1m, alertname: TurnstreamDeadLetters, exp_alerts: []}
      - {eval_time: 4m, alertname: TurnstreamDeadLetters, exp_alerts: []}
      - eval_time: 2m
        alertname: TurnstreamDeadLetters
        exp_alerts:
          - exp_labels: {severity: warning, inbox: turns}
            exp_annotations:
              summary: 2 of the events in turns could not be handled
              runbook: docs/monitoring.md#turnstreamdeadletters

  - name: a breaker that stays open alerts
    interval: 1m
    input_series:
      - {series: 'turnstream_intent_breaker_open{instance="worker"}', values: 1 0 1x5}
      - {series: 'turnstream_intent_breaker_open{instance="gateway"}', values: 0x7}
    alert_rule_test:
      - {eval_time: 3m, alertname: TurnstreamBreakerOpen, exp_alerts: []}
      - eval_time: 4m
        alertname: TurnstreamBreakerOpen
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The intent LLM keeps failing, so rules and examples answer alone
              runbook: docs/monitoring.md#turnstreambreakeropen

  - name: one replica that falls back is enough
    interval: 1m
    input_series:
      - {series: 'turnstream_emotion_fallback{instance="a"}', values: 0 1x8}
      - {series: 'turnstream_emotion_fallback{instance="b"}', values: 0x9}
    alert_rule_test:
      - {eval_time: 5m, alertname: TurnstreamModelFallback, exp_alerts: []}
      - eval_time: 6m
        alertname: TurnstreamModelFallback
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The selected emotion model cannot be loaded, so builtin stands in
              runbook: docs/monitoring.md#turnstreammodelfallback

  - name: ranking by words alone alerts once a download would have finished
    interval: 1m
    input_series:
      - {series: 'turnstream_skills_words_only', values: 1x12}
    alert_rule_test:
      - {eval_time: 9m, alertname: TurnstreamEncoderMissing, exp_alerts: []}
      - eval_time: 10m
        alertname: TurnstreamEncoderMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A skills worker has no encoder, and ranks by words alone
              runbook: docs/monitoring.md#turnstreamencodermissing

  - name: a nearly full Redis alerts, and one with room or with no limit does not
    interval: 1m
    input_series:
      - {series: 'turnstream_redis_memory_used_bytes{node="full"}', values: 900x6}
      - {series: 'turnstream_redis_memory_limit_bytes{node="full"}', values: 1000x6}
      - {series: 'turnstream_redis_memory_used_bytes{node="roomy"}', values: 800x6}
      - {series: 'turnstream_redis_memory_limit_bytes{node="roomy"}', values: 1000x6}
      - {series: 'turnstream_redis_memory_used_bytes{node="unlimited"}', values: 900x6}
      - {series: 'turnstream_redis_memory_limit_bytes{node="unlimited"}', values: 0x6}
    alert_rule_test:
      - {eval_time: 4m, alertname: TurnstreamRedisNearlyFull, exp_alerts: []}
      - eval_time: 5m
        alertname: TurnstreamRedisNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, node: full}
            exp_annotations:
              summary: Redis at full uses 90% of its maxmemory
              runbook: docs/monitoring.md#turnstreamredisnearlyfull

  - name: one gateway without Redis is enough
    interval: 1m
    input_series:
      - {series: 'turnstream_redis_up{instance="a"}', values: 1 0x4}
      - {series: 'turnstream_redis_up{instance="b"}', values: 1x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: TurnstreamRedisDown, exp_alerts: []}
      - eval_time: 2m
        alertname: TurnstreamRedisDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: A gateway gets no answer from Redis
              runbook: docs/monitoring.md#turnstreamredisdown

  - name: silence alerts too
    interval: 1m
    input_series:
      - {series: 'turnstream_redis_up', values: 1 1 stale}
    alert_rule_test:
      - {eval_time: 3m, alertname: TurnstreamGatewayMissing, exp_alerts: []}
      - eval_time: 4m
        alertname: TurnstreamGatewayMissing
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No gateway is scraped, so the alerts about the log cannot fire
              runbook: docs/monitoring.md#turnstreamgatewaymissing
