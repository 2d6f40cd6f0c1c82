{{- $name := include "crdgate.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "crdgate.metadata" (list . "") | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "crdgate.labels" . | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [list, watch, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [crdgate.dev]
    resources: [policies/status]
    verbs: [patch]
  {{- include "crdgate.readRules" (list . "[list, watch]") | nindent 2 }}
---
{{ include "crdgate.binding" (list . "ClusterRole" "") }}
