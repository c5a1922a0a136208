apiVersion: 1
providers:
  - name: turnstream
    folder: turnstream
    type: file
    options:
      path: /etc/grafana/dashboards
