{{- if not (include "crdgate.tlsSecret" .) -}}
# The replicas keep their CA here.
apiVersion: v1
kind: Secret
metadata:
  {{- include "crdgate.metadata" (list . "-ca") | nindent 2 }}
type: Opaque
{{- end }}
