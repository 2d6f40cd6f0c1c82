{{/* 46 characters leave room for "-audit" in a CronJob's name. */}}
{{- define "crdgate.name" -}}
{{- ternary .Release.Name (printf "%s-crdgate" .Release.Name) (contains "crdgate" .Release.Name) | replace "." "-" | trunc 46 | trimSuffix "-" -}}
{{- end }}

{{- define "crdgate.labels" -}}
app.kubernetes.io/name: crdgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "crdgate.selector" -}}
{{ include "crdgate.labels" . }}
app.kubernetes.io/component: webhook
{{- end }}

{{/* The metadata of a namespaced object. Takes the root and what follows the name. */}}
{{- define "crdgate.metadata" -}}
{{- $root := first . -}}
name: {{ include "crdgate.name" $root }}{{ last . }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "crdgate.labels" $root | nindent 2 }}
{{- end }}

{{/* The Secret with a certificate that someone else provides, or nothing if crdgate runs its own CA. */}}
{{- define "crdgate.tlsSecret" -}}
{{- if and .Values.certManager.enabled .Values.tls.secretName }}
{{- fail "set certManager.enabled or tls.secretName, not both" }}
{{- else if ne (empty .Values.tls.secretName) (empty .Values.tls.caBundle) }}
{{- fail "tls.secretName and tls.caBundle need each other" }}
{{- end }}
{{- ternary (printf "%s-tls" (include "crdgate.name" .)) .Values.tls.secretName .Values.certManager.enabled -}}
{{- end }}

{{/* What the webhook's pods and the audit's have in common. */}}
{{- define "crdgate.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
{{- range $key := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "crdgate.container" -}}
name: crdgate
{{- with .Values.image }}
{{- $tag := .tag | default $.Chart.AppVersion }}
{{- /* A number in a values file is a float, which would print with an exponent. */}}
{{- $tag = ternary (int64 $tag) $tag (kindIs "float64" $tag) }}
image: "{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ $tag }}{{ end }}"
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
terminationMessagePolicy: FallbackToLogsOnError
resources:
  {{- toYaml .Values.resources | nindent 2 }}
{{- end }}

{{/* Each volume is mounted at /etc/crdgate/NAME. Takes a map from names to volume sources. */}}
{{- define "crdgate.volumes" -}}
{{- with . }}
    volumeMounts:
      {{- range $name, $_ := . }}
      - {name: {{ $name }}, mountPath: /etc/crdgate/{{ $name }}, readOnly: true}
      {{- end }}
volumes:
  {{- range $name, $source := . }}
  - {{ set $source "name" $name | toJson }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The volumes with policies and schemas, as JSON. */}}
{{- define "crdgate.sourceVolumes" -}}
{{- $volumes := dict }}
{{- range $name, $configMap := dict "policies" .Values.policyConfigMap "schemas" .Values.schemaConfigMap }}
{{- if $configMap }}{{ $_ := set $volumes $name (dict "configMap" (dict "name" $configMap)) }}{{ end }}
{{- end }}
{{- toJson $volumes }}
{{- end }}

{{- define "crdgate.sourceArgs" -}}
{{- if not .Values.guardrails }}
- --no-guardrails
{{- end }}
{{- if .Values.policyConfigMap }}
- --policy=/etc/crdgate/policies
{{- end }}
{{- if .Values.schemaConfigMap }}
- --schema=/etc/crdgate/schemas
{{- end }}
{{- end }}

{{/* RBAC rules for the kinds whose objects are read. Takes the root and the verbs. */}}
{{- define "crdgate.readRules" -}}
{{- $values := (first .).Values }}
{{- $verbs := last . -}}
- apiGroups: [crdgate.dev]
  resources: [policies]
  verbs: {{ $verbs }}
- apiGroups: [""]
  resources: [namespaces]
  verbs: {{ $verbs }}
{{- if $values.guardrails }}
- apiGroups: [cloud.grafana.crossplane.io, cloud.grafana.m.crossplane.io]
  resources: [stacks]
  verbs: {{ $verbs }}
- apiGroups: [infrastructure.cluster.x-k8s.io]
  resources: [gcpmanagedclusters]
  verbs: {{ $verbs }}
{{- end }}
{{- range $values.rbac.read }}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
  verbs: {{ $verbs }}
{{- end }}
{{- end }}

{{/* Takes the root, Role or ClusterRole, and what follows the name of both the role and the account. */}}
{{- define "crdgate.binding" -}}
{{- $root := first . }}
{{- $kind := index . 1 }}
{{- $name := print (include "crdgate.name" $root) (last .) -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $root.Release.Namespace | quote }}
  {{- end }}
  labels:
    {{- include "crdgate.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
