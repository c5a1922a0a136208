# Every gateway reports the same figures of the log, so those are taken with `max`.
groups:
  - name: turnstream
    rules:
      - alert: TurnstreamInboxStalled
        expr: max by (inbox) (turnstream_backlog_oldest_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An event has waited in {{ $labels.inbox }} for {{ $value | humanizeDuration }}
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamInboxRefusing
        expr: sum(increase(turnstream_inbox_refusals_total[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A full inbox is refusing events
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamOverloaded
        expr: >-
          (sum(rate(turnstream_overloaded_total[2m])) or vector(0))
          + (sum(rate(turnstream_degraded_total[2m])) or vector(0)) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Requests are being refused, or answered by words or rules alone
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamPartitionUnowned
        expr: max by (service) (turnstream_partitions_unowned) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No worker serves {{ $value }} of the {{ $labels.service }} partitions
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamDeadLetters
        expr: max by (inbox) (turnstream_dead_letters_stored) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the events in {{ $labels.inbox }} could not be handled"
          runbook: docs/deployment.md#alerts

      # About one request in seven draws pushback from the users of coding agents.
      - alert: TurnstreamPushback
        expr: >-
          sum(increase(turnstream_pushback_total[1h]))
          / (sum(increase(turnstream_user_requests_total[1h])) >= 100) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last hour's requests drew pushback"
          runbook: docs/deployment.md#alerts

      # A few sessions say nothing of a share, so there must be 20.
      - alert: TurnstreamSessionsTroubled
        expr: >-
          sum(increase(turnstream_troubled_sessions_total[1h]))
          / (sum(increase(turnstream_sessions_total[1h])) >= 20) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last hour's sessions became troubled"
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamReceiverBehind
        expr: max by (receiver) (turnstream_relay_behind_seconds) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The receiver {{ $labels.receiver }} is {{ $value | humanizeDuration }} behind the feed
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamBreakerOpen
        expr: max(turnstream_intent_breaker_open) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The intent LLM keeps failing, so rules and examples answer alone
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamModelFallback
        expr: max(turnstream_emotion_fallback) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The selected emotion model cannot be loaded, so builtin stands in
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamEncoderMissing
        expr: max(turnstream_skills_words_only) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A skills worker has no encoder, and ranks by words alone
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamRedisNearlyFull
        expr: >-
          max by (node) (turnstream_redis_memory_used_bytes)
          / (max by (node) (turnstream_redis_memory_limit_bytes) > 0) > 0.85
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis at {{ $labels.node }} uses {{ $value | humanizePercentage }} of its maxmemory
          runbook: docs/deployment.md#alerts

      # The growth of a whole day, so that a busy hour is not taken for the trend.
      - alert: TurnstreamRedisFillingUp
        expr: >-
          ((max by (node) (turnstream_redis_memory_limit_bytes) > 0)
          - max by (node) (turnstream_redis_memory_used_bytes))
          / (deriv(max by (node) (turnstream_redis_memory_used_bytes)[1d:5m]) > 0) / 86400 < 7
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Redis at {{ $labels.node }} will be full in {{ $value | printf "%.1f" }} days at this rate
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamRedisDown
        expr: min(turnstream_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A gateway gets no answer from Redis
          runbook: docs/deployment.md#alerts

      - alert: TurnstreamGatewayMissing
        expr: absent(turnstream_redis_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway is scraped, so the alerts about the log cannot fire
          runbook: docs/deployment.md#alerts
