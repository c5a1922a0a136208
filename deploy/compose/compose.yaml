# docs/deployment.md explains this file. Secrets come from .env, and settings from settings.env.
#
# .env may also set:
#   GATEWAY_PORTS    8400; a range, such as 8400-8403, lets `--scale gateway=N` work
#   GATEWAY_ADDRESS  127.0.0.1; where the gateway is published
#   GATEWAY_NAMES    further host names that it answers to, separated by commas
#   REDIS_MAXMEMORY  1gb; past it, new events are refused
#   RETENTION_DAYS   30; older records are deleted, while totals and what was learned stay
#   HF_ENDPOINT      a mirror of the model hub, for the build and for later downloads
name: turnstream

x-turnstream: &turnstream
  # Compose names each service's image after it, and builds the layers once.
  build:
    context: ../..
    args: [HF_ENDPOINT]
  env_file:
    - {path: settings.env, required: false}
  environment:
    TURNSTREAM_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env, to letters and digits}@redis:6379
    TURNSTREAM_TOKEN: ${TURNSTREAM_TOKEN:?set it in .env}
    TURNSTREAM_ALLOWED_HOSTS: gateway,${GATEWAY_NAMES:-}
    TURNSTREAM_RETENTION_DAYS: ${RETENTION_DAYS:-30}
    # With no value here, it is passed on only if it is set.
    HF_ENDPOINT:
  depends_on:
    redis: {condition: service_healthy}
  restart: unless-stopped
  # Process 1 would ignore a SIGTERM that came while it was still starting.
  init: true
  stop_grace_period: 20s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  gateway:
    <<: *turnstream
    command: [gateway]
    ports: ["${GATEWAY_ADDRESS:-127.0.0.1}:${GATEWAY_PORTS:-8400}:8400"]

  emotion:
    <<: *turnstream
    command: [worker, emotion]
    # It may download further models. A volume would hide a newer image's built-in ones.
    read_only: false

  skills:
    <<: *turnstream
    command: [worker, skills]

  intent:
    <<: *turnstream
    command: [worker, intent]

  # It idles until settings.env names a webhook or an OTLP endpoint.
  relay:
    <<: *turnstream
    command: [worker, relay]

  redis:
    image: redis:7.4
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      # With the preamble, a rewrite would copy erased text that still lies in a stream's node.
      - --aof-use-rdb-preamble
      - "no"
      - --save
      - ""
      - --maxmemory
      - ${REDIS_MAXMEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      # redis-cli exits with 0 on an error reply, such as LOADING.
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      start_period: 5m
    volumes: [redis:/data]
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v2.53.4
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    image: grafana/grafana:11.6.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pipeline.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    restart: unless-stopped

volumes:
  redis:
  prometheus:
  grafana:
