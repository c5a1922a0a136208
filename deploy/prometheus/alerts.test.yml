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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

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
              runbook: docs/deployment.md#alerts

  - name: degraded answers alert when they last, and a burst of refusals does not
    interval: 1m
    input_series:
      - {series: 'turnstream_overloaded_total{inbox="queries"}', values: 0 0 50x30}
      - {series: 'turnstream_degraded_total{service="skills"}', values: 0x10 60+60x20}
    alert_rule_test:
      - {eval_time: 8m, alertname: TurnstreamOverloaded, exp_alerts: []}
      - eval_time: 18m
        alertname: TurnstreamOverloaded
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Requests are being refused, or answered by words or rules alone
              runbook: docs/deployment.md#alerts

  - name: pushback is taken over all workers, and alerts once its share is high
    interval: 1m
    input_series:
      - {series: 'turnstream_user_requests_total{instance="a"}', values: 0+4x240}
      - {series: 'turnstream_user_requests_total{instance="b"}', values: 0+6x240}
      - {series: 'turnstream_pushback_total{instance="a"}', values: 0+1x120 123+3x119}
    alert_rule_test:
      - {eval_time: 2h, alertname: TurnstreamPushback, exp_alerts: []}
      - eval_time: 4h
        alertname: TurnstreamPushback
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 30% of the last hour's requests drew pushback
              runbook: docs/deployment.md#alerts

  - name: a few requests do not alert, even if all draw pushback
    interval: 1m
    input_series:
      - {series: turnstream_user_requests_total, values: 0+1x120}
      - {series: turnstream_pushback_total, values: 0+1x120}
    alert_rule_test:
      - {eval_time: 2h, alertname: TurnstreamPushback, exp_alerts: []}

  - name: the share of troubled sessions is taken over all workers, and alerts once it is high
    interval: 1m
    input_series:
      - {series: 'turnstream_sessions_total{instance="a"}', values: 0+4x240}
      - {series: 'turnstream_sessions_total{instance="b"}', values: 0+6x240}
      - {series: 'turnstream_troubled_sessions_total{instance="a"}', values: 0+1x120 123+3x119}
    alert_rule_test:
      - {eval_time: 2h, alertname: TurnstreamSessionsTroubled, exp_alerts: []}
      - eval_time: 4h
        alertname: TurnstreamSessionsTroubled
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: 30% of the last hour's sessions became troubled
              runbook: docs/deployment.md#alerts

  - name: a handful of sessions does not alert, even if all are troubled
    interval: 1m
    input_series:
      - {series: turnstream_sessions_total, values: 0+0.1x120}
      - {series: turnstream_troubled_sessions_total, values: 0+0.1x120}
    alert_rule_test:
      - {eval_time: 2h, alertname: TurnstreamSessionsTroubled, exp_alerts: []}

  - name: a receiver that stays behind alerts, and one that catches up does not
    interval: 1m
    input_series:
      - {series: 'turnstream_relay_behind_seconds{receiver="pager"}', values: 0+60x30}
      - {series: 'turnstream_relay_behind_seconds{receiver="otlp"}', values: 0+60x12 0x17}
    alert_rule_test:
      - {eval_time: 14m, alertname: TurnstreamReceiverBehind, exp_alerts: []}
      - eval_time: 20m
        alertname: TurnstreamReceiverBehind
        exp_alerts:
          - exp_labels: {severity: warning, receiver: pager}
            exp_annotations:
              summary: The receiver pager is 20m 0s behind the feed
              runbook: docs/deployment.md#alerts

  - name: memory that will last under a week alerts with its days, unlike flat or unlimited memory
    interval: 5m
    input_series:
      # 288 steps a day: 28,800 bytes.
      - {series: 'turnstream_redis_memory_used_bytes{node="growing"}', values: 0+100x48}
      - {series: 'turnstream_redis_memory_limit_bytes{node="growing"}', values: 147600x48}
      - {series: 'turnstream_redis_memory_used_bytes{node="roomy"}', values: 0+100x48}
      - {series: 'turnstream_redis_memory_limit_bytes{node="roomy"}', values: 900000x48}
      - {series: 'turnstream_redis_memory_used_bytes{node="flat"}', values: 800x48}
      - {series: 'turnstream_redis_memory_limit_bytes{node="flat"}', values: 1000x48}
      - {series: 'turnstream_redis_memory_used_bytes{node="unlimited"}', values: 0+100x48}
      - {series: 'turnstream_redis_memory_limit_bytes{node="unlimited"}', values: 0x48}
    alert_rule_test:
      - {eval_time: 30m, alertname: TurnstreamRedisFillingUp, exp_alerts: []}
      - eval_time: 3h
        alertname: TurnstreamRedisFillingUp
        exp_alerts:
          - exp_labels: {severity: warning, node: growing}
            exp_annotations:
              summary: Redis at growing will be full in 5.0 days at this rate
              runbook: docs/deployment.md#alerts
