# For promtool test rules.
rule_files: [alerts.yml]

tests:
  - name: a healthy pair of replicas raises nothing
    interval: 1m
    input_series:
      - {series: 'up{job="bridle", instance="a"}', values: 1x30}
      - {series: 'up{job="bridle", instance="b"}', values: 1x10 0x19}
      - {series: 'bridle_store_up{job="bridle", instance="a"}', values: 1x30}
      - {series: 'bridle_log_check_failed{job="bridle", instance="a"}', values: 0x30}
      - {series: 'bridle_warnings{job="bridle", instance="a"}', values: 0x30}
      - {series: 'bridle_log_checked_records_total{job="bridle", instance="a"}', values: 0+6000x30}
      - {series: 'bridle_requests_total{job="bridle", instance="a", route="POST /guard", status="200"}', values: 0+100x30}
      - {series: 'bridle_requests_total{job="bridle", instance="a", route="POST /guard", status="503"}', values: 0+1x30}
      - {series: 'bridle_agent_decisions_total{job="bridle", instance="a", agent="busy", tool="t", action="allow"}', values: 0+90x30}
      - {series: 'bridle_agent_decisions_total{job="bridle", instance="a", agent="busy", tool="t", action="block"}', values: 0+10x30}
      - {series: 'bridle_agent_decisions_total{job="bridle", instance="a", agent="quiet", tool="t", action="block"}', values: 0+1x30}
      - {series: 'bridle_agent_decisions_total{job="bridle", instance="a", agent="frozen", tool="t", action="block"}', values: 0+50x30}
      - {series: 'bridle_agent_frozen{job="bridle", instance="a", agent="frozen"}', values: 1x30}
      - {series: 'bridle_approvals_oldest_seconds{job="bridle", instance="a", agent="busy"}', values: 600x30}
      - {series: 'bridle_budget_used{job="bridle", instance="a", agent="busy", budget="refunds"}', values: 89x30}
      - {series: 'bridle_budget_limit{job="bridle", instance="a", agent="busy", budget="refunds"}', values: 100x30}
      - {series: 'bridle_budget_used{job="bridle", instance="a", agent="busy", budget="none"}', values: 0x30}
      - {series: 'bridle_budget_limit{job="bridle", instance="a", agent="busy", budget="none"}', values: 0x30}
      - {series: 'bridle_webhooks_paused{job="bridle", instance="a"}', values: 0x25 1x4}
      - {series: 'bridle_webhook_oldest_seconds{job="bridle", instance="a"}', values: 0x21 0+60x8}
      - {series: 'bridle_otlp_records_waiting{job="bridle", instance="a"}', values: 90000-1000x30}
      - {series: 'bridle_otlp_records_rejected_total{job="bridle", instance="a"}', values: 0x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 30m, exp_samples: []}

  - name: each trouble raises its alert once, however many replicas report it
    interval: 1m
    input_series:
      - {series: 'up{job="bridle", instance="a"}', values: 0x30}
      - {series: 'up{job="bridle", instance="b"}', values: 0x30}
      - {series: 'bridle_store_up{job="bridle", instance="a"}', values: 0x30}
      - {series: 'bridle_log_check_failed{job="bridle", instance="a"}', values: 0x30}
      - {series: 'bridle_warnings{job="bridle", instance="a"}', values: 1x30}
      - {series: 'bridle_log_checked_records_total{job="bridle", instance="a"}', values: 50x30}
      - {series: 'bridle_requests_total{job="bridle", instance="a", route="POST /guard", status="200"}', values: 0+100x30}
      - {series: 'bridle_requests_total{job="bridle", instance="a", route="POST /guard", status="503"}', values: 0+10x30}
      - {series: 'bridle_agent_decisions_total{job="bridle", instance="a", agent="bot", tool="t", action="allow"}', values: 0+4x30}
      - {series: 'bridle_agent_decisions_total{job="bridle", instance="b", agent="bot", tool="t", action="block"}', values: 0+6x30}
      - {series: 'bridle_approvals_oldest_seconds{job="bridle", instance="a", agent="bot"}', values: 0+60x30}
      - {series: 'bridle_approvals_oldest_seconds{job="bridle", instance="b", agent="bot"}', values: 0+60x30}
      - {series: 'bridle_budget_used{job="bridle", instance="a", agent="bot", budget="refunds"}', values: 90x30}
      - {series: 'bridle_budget_limit{job="bridle", instance="a", agent="bot", budget="refunds"}', values: 100x30}
      - {series: 'bridle_webhooks_paused{job="bridle", instance="a"}', values: 1x30}
      - {series: 'bridle_webhook_oldest_seconds{job="bridle", instance="a"}', values: 0+60x30}
      - {series: 'bridle_otlp_records_waiting{job="bridle", instance="a"}', values: 1+5x30}
      - {series: 'bridle_otlp_records_rejected_total{job="bridle", instance="a"}', values: 0x20 3x9}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="BridleDown"}', value: 1}
          - {labels: '{alertname="BridleStoreDown"}', value: 1}
          - {labels: '{alertname="BridleLogUnchecked"}', value: 1}
          - {labels: '{alertname="BridleWarning"}', value: 1}
          - {labels: '{alertname="BridleRequestsFail"}', value: 1}
          - {labels: '{alertname="BridleAgentMostlyBlocked"}', value: 1}
          - {labels: '{alertname="BridleApprovalWaiting"}', value: 1}
          - {labels: '{alertname="BridleBudgetNearlySpent"}', value: 1}
          - {labels: '{alertname="BridleWebhookPaused"}', value: 1}
          - {labels: '{alertname="BridleNoticesLate"}', value: 1}
          - {labels: '{alertname="BridleRecordsNotSent"}', value: 1}
          - {labels: '{alertname="BridleRecordsRejected"}', value: 1}
    alert_rule_test:
      - alertname: BridleBudgetNearlySpent
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: bridle, agent: bot, budget: refunds, severity: warning}
            exp_annotations: {summary: "bot has used 90% or more of budget refunds."}

  - name: a failed check raises its own alert and no other
    interval: 1m
    input_series:
      - {series: 'up{job="bridle", instance="a"}', values: 1x30}
      - {series: 'bridle_log_check_failed{job="bridle", instance="a"}', values: 1x30}
      - {series: 'bridle_log_check_failed{job="bridle", instance="b"}', values: 1x30}
      - {series: 'bridle_warnings{job="bridle", instance="a"}', values: 1x30}
      - {series: 'bridle_log_checked_records_total{job="bridle", instance="a"}', values: 50x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="BridleLogCheckFailed"}', value: 1}
