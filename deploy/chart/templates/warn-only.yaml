{{- if .Values.warnOnly -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "crdgate.metadata" (list . "-warn-only") | nindent 2 }}
data:
  # The last override wins, in order of policy name, so this name lets any other win.
  warn-only.yaml: |
    apiVersion: crdgate.dev/v1alpha1
    kind: Policy
    metadata:
      name: 0-warn-only
    spec:
      overrides:
        - rules: ["*/*"]
          action: warn
          reason: the chart's warnOnly is set
{{- end }}
