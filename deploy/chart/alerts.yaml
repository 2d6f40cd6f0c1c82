groups:
  - name: crdgate
    rules:
      - alert: CrdgateDown
        expr: absent(crdgate_ready{job="crdgate"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica of crdgate is ready, so creates, deletes and spec changes of guarded kinds fail.
      - alert: CrdgateCallsFail
        expr: sum(increase(apiserver_admission_webhook_rejection_count{name=~".*[.]crdgate[.]dev",error_type="calling_webhook_error"}[5m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The API server refuses writes because it cannot call crdgate.
      - alert: CrdgateFailsOpen
        # A series begins with its first failure, which increase() does not see.
        expr: >-
          sum by (name) (
          increase(apiserver_admission_webhook_fail_open_count{name=~".*[.]crdgate[.]dev"}[30m]) > 0
          or (apiserver_admission_webhook_fail_open_count{name=~".*[.]crdgate[.]dev"}
          unless last_over_time(apiserver_admission_webhook_fail_open_count[1h] offset 30m)))
        labels: {severity: warning}
        annotations:
          summary: Calls to {{ $labels.name }} failed or timed out, and the writes were admitted unjudged. Run crdgate audit.
      - alert: CrdgateKeepsDenying
        # A kind has no series of dry runs until it has had one, so zero stands in.
        expr: >-
          sum by (kind) (increase(crdgate_reviews_total{job="crdgate",verdict="denied"}[20m]))
          - (sum by (kind) (increase(crdgate_dry_run_reviews_total{job="crdgate",verdict="denied"}[20m]))
          or 0 * sum by (kind) (crdgate_reviews_total{job="crdgate",verdict="denied"})) > 0.5
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Writes of {{ $labels.kind }} have been denied for an hour, so a controller may be stuck. The Events with the reason AdmissionDenied say why.
      - alert: CrdgatePolicyNotReady
        expr: min by (policy) (crdgate_policy_ready{job="crdgate"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Policy {{ $labels.policy }} is not enforced as written. kubectl get cgpol, or else the log, says why.
      - alert: CrdgateCertificateExpires
        expr: crdgate_certificate_expiry_timestamp_seconds{job="crdgate"} - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.pod }} expires within a week and has not been renewed.
      - alert: CrdgateReloadFailed
        expr: sum by (source) (increase(crdgate_reload_failures_total{job="crdgate"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A change ({{ $labels.source }}) did not load, and the last good version is in force. The log says why.
      - alert: CrdgateClusterCallsFail
        expr: sum by (task) (increase(crdgate_cluster_failures_total{job="crdgate"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: crdgate's {{ $labels.task }} task keeps failing against the API server. The log says why.
      - alert: CrdgateSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(crdgate_review_duration_seconds_bucket{job="crdgate"}[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One review in a hundred takes over 250 ms.
