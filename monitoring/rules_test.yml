# Each alert is quiet at 9 minutes, and fires at 20.
rule_files: [rules.yml]
tests:
- interval: 1m
  input_series:
  - {series: 'up{job="sunwai"}', values: 1x9 0x20}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiDown
    exp_alerts: []
  - eval_time: 20m
    alertname: SunwaiDown
    exp_alerts:
    - exp_labels: {severity: page}
      exp_annotations: {summary: No replica answers., runbook: docs/runbook.md#sunwaidown}
- interval: 1m
  input_series:
  - {series: sunwai_store_up, values: 1x9 0x20}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiStoreDown
    exp_alerts: []
  - eval_time: 20m
    alertname: SunwaiStoreDown
    exp_alerts:
    - exp_labels: {severity: page}
      exp_annotations: {summary: A replica cannot write to the store., runbook: docs/runbook.md#sunwaistoredown}
- interval: 1m
  input_series:
  - {series: 'sunwai_calls_ended_total{reason="interrupted"}', values: 0x14 1x15}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiLosingCalls
    exp_alerts: []
  - eval_time: 20m
    alertname: SunwaiLosingCalls
    exp_alerts:
    - exp_labels: {severity: page}
      exp_annotations: {summary: The service has cut calls off., runbook: docs/runbook.md#sunwailosingcalls}
- interval: 1m
  input_series:
  - {series: 'sunwai_errors_total{code="at_capacity"}', values: 0x9 1+1x20}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiRefusingCalls
    exp_alerts: []
  - eval_time: 20m
    alertname: SunwaiRefusingCalls
    exp_alerts:
    - exp_labels: {severity: page}
      exp_annotations: {summary: Calls are refused for lack of room., runbook: docs/runbook.md#sunwairefusingcalls}
- interval: 1m
  input_series:
  - {series: 'sunwai_utterance_delay_seconds_bucket{le="2.0"}', values: 0+10x9 90x20}
  - {series: 'sunwai_utterance_delay_seconds_bucket{le="5.0"}', values: 0+10x30}
  - {series: 'sunwai_utterance_delay_seconds_bucket{le="+Inf"}', values: 0+10x30}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiSlow
    exp_alerts: []
  - eval_time: 20m
    alertname: SunwaiSlow
    exp_alerts:
    - exp_labels: {severity: ticket}
      exp_annotations: {summary: Utterances come late., runbook: docs/runbook.md#sunwaislow}
- interval: 1m
  input_series:
  - {series: sunwai_degraded_utterances_total, values: 0x9 5+5x20}
  - {series: sunwai_utterances_total, values: 0+10x30}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiDegraded
    exp_alerts: []
  - eval_time: 20m
    alertname: SunwaiDegraded
    exp_alerts:
    - exp_labels: {severity: ticket}
      exp_annotations: {summary: Utterances are heard with a model missing., runbook: docs/runbook.md#sunwaidegraded}
- interval: 1m
  input_series:
  - {series: 'sunwai_webhook_attempts_total{outcome="failed",webhook="crm"}', values: 0x9 1+1x20}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiWebhookFailing
    exp_alerts: []
  - eval_time: 20m
    alertname: SunwaiWebhookFailing
    exp_alerts:
    - exp_labels: {severity: ticket, webhook: crm}
      exp_annotations: {summary: A webhook takes no message., runbook: docs/runbook.md#sunwaiwebhookfailing}
- interval: 1m
  input_series:
  - {series: sunwai_rules_valid, values: 1x9 0x20}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiRulesRefused
    exp_alerts: []
  - eval_time: 20m
    alertname: SunwaiRulesRefused
    exp_alerts:
    - exp_labels: {severity: ticket}
      exp_annotations: {summary: The changed configuration was refused., runbook: docs/runbook.md#sunwairulesrefused}
- interval: 1m
  input_series:
  - {series: sunwai_speech_seconds_total, values: 0+60x30}
  - {series: sunwai_wordless_speech_seconds_total, values: 0+1x9 40+30x20}
  alert_rule_test:
  - eval_time: 9m
    alertname: SunwaiSpeechUnheard
    exp_alerts: []
  - eval_time: 25m
    alertname: SunwaiSpeechUnheard
    exp_alerts:
    - exp_labels: {severity: ticket}
      exp_annotations: {summary: Much speech gives no words., runbook: docs/runbook.md#sunwaispeechunheard}
