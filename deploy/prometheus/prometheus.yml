global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # A compose service's name has one A record for each replica, however many there are.
  - job_name: turnstream
    dns_sd_configs:
      - names: [gateway, emotion, skills, intent, relay]
        type: A
        port: 8400
        refresh_interval: 15s
    relabel_configs:
      # Not `service` or `role`: the metrics have labels of those names.
      - source_labels: [__meta_dns_name]
        target_label: component
