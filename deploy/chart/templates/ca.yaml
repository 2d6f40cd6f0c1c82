{{- if not (include "crdgate.tlsSecret" .) -}}
# The replicas keep their CA here.
apiVersion: v1
kind: Secret
metadata:
  {{- include "crdgate.metadata" (list . "-ca") | nindent 2 }}
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "crdgate.metadata" (list . "") | nindent 2 }}
rules:
  # A deleted Secret is made again by server-side apply, the one kind of create that RBAC can limit by name.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ include "crdgate.name" . }}-ca]
    verbs: [get, list, watch, patch, create]
---
{{ include "crdgate.binding" (list . "Role" "") }}
{{- end }}
