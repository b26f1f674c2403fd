# Prometheus's alert rules for Bridle. docs/monitoring.md describes the metrics.
# Every replica reports the same gauges of the store, so those are taken once for each job.
groups:
  - name: bridle
    rules:
      - alert: BridleDown
        expr: max by (job) (up{job="bridle"}) == 0 or absent(up{job="bridle"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No Bridle server can be scraped."}

      - alert: BridleStoreDown
        expr: bridle_store_up == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot use its store, and refuses every call."}

      - alert: BridleLogCheckFailed
        expr: max by (job) (bridle_log_check_failed) == 1
        labels: {severity: critical}
        annotations: {summary: "The log was changed outside Bridle. Run bridle audit verify."}

      - alert: BridleLogUnchecked
        expr: sum by (job) (rate(bridle_log_checked_records_total[10m])) == 0 unless on (job) bridle_log_check_failed == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "No server is checking the log."}

      - alert: BridleWarning
        expr: max by (job) (bridle_warnings - bridle_log_check_failed) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The store moved or its clock jumped. Run bridle status."}

      - alert: BridleRequestsFail
        expr: |
          sum by (job) (rate(bridle_requests_total{status="503", route=~"POST .*"}[5m]))
            / sum by (job) (rate(bridle_requests_total{route=~"POST .*"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "More than 5% of requests find Bridle busy or unavailable."}

      - alert: BridleAgentMostlyBlocked
        expr: |
          sum by (job, agent) (rate(bridle_agent_decisions_total{action="block"}[10m]))
            / sum by (job, agent) (rate(bridle_agent_decisions_total[10m])) > 0.5
          and sum by (job, agent) (increase(bridle_agent_decisions_total{action="block"}[10m])) > 20
          unless on (job, agent) bridle_agent_frozen == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Most calls of {{ $labels.agent }} are being blocked."}

      - alert: BridleApprovalWaiting
        expr: max by (job, agent) (bridle_approvals_oldest_seconds) > 15 * 60
        labels: {severity: warning}
        annotations: {summary: "A call of {{ $labels.agent }} has waited more than 15 minutes for a person."}

      - alert: BridleBudgetNearlySpent
        expr: max by (job, agent, budget) (bridle_budget_used / bridle_budget_limit) >= 0.9
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.agent }} has used 90% or more of budget {{ $labels.budget }}."}

      - alert: BridleWebhookPaused
        expr: max by (job) (bridle_webhooks_paused) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "A webhook is being sent nothing. Run bridle webhooks paused."}

      - alert: BridleNoticesLate
        expr: max by (job) (bridle_webhook_oldest_seconds) > 15 * 60
        labels: {severity: warning}
        annotations: {summary: "Notices are not reaching a webhook. The server's log has its host."}

      - alert: BridleRecordsNotSent
        # Records are waiting, and their number never falls.
        expr: |
          max by (job) (min_over_time(bridle_otlp_records_waiting[10m]) > 0 and resets(bridle_otlp_records_waiting[10m]) == 0)
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "The log's records are not reaching the collector."}

      - alert: BridleRecordsRejected
        expr: sum by (job) (increase(bridle_otlp_records_rejected_total[1h])) > 0
        labels: {severity: warning}
        annotations: {summary: "The collector has turned records down for good, so its copy of the log has a gap."}
