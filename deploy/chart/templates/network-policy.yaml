{{- if (.Values.networkPolicy).enabled }}
{{- if not .Values.networkPolicy.from }}
{{- fail "networkPolicy.from must say where the API server's calls come from, or it would be shut out too: see docs/access.md" }}
{{- else if .Values.hostNetwork }}
{{- fail "networkPolicy does not protect a pod on the host's network: set tls.clientCAConfigMap instead" }}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "crdgate.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "crdgate.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ .Values.port }}}]
      from: {{ toJson .Values.networkPolicy.from }}
    # Probes and metrics. This port takes no review.
    - ports: [{port: {{ .Values.metricsPort }}}]
{{- end }}
