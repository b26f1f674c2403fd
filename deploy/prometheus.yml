# A start for Prometheus's configuration. List each replica, and not the load balancer.
rule_files: [alerts.yml]

scrape_configs:
  - job_name: bridle
    scheme: https
    authorization: {credentials_file: bridle-metrics.key}
    static_configs:
      - targets: ["bridle-1.example.com:8470", "bridle-2.example.com:8470"]
