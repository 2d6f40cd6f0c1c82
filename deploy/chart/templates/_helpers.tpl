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
  {{- /* The image names its user. OpenShift assigns another, and refuses a pod that asks for one. */}}
  runAsNonRoot: true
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

{{/* As JSON. */}}
{{- define "crdgate.exemptNamespaces" -}}
{{- concat (list .Release.Namespace "kube-system") (.Values.exemptNamespaces | default list) | uniq | toJson }}
{{- end }}

{{/* The flags that the webhook and the audit share. */}}
{{- define "crdgate.sharedArgs" -}}
{{- range include "crdgate.exemptNamespaces" . | fromJsonArray }}
- --exempt-namespace={{ . }}
{{- end }}
{{- /* An empty value names no account, where no flag would mean the default. */}}
{{- range .Values.providerServiceAccounts | default (list "") }}
- --provider-service-account={{ . }}
{{- end }}
{{- range .Values.restoreUsers }}
- {{ print "--restore-user=" . | quote }}
{{- end }}
{{- if not .Values.guardrails }}
- --no-guardrails
{{- end }}
{{- range .Values.packs }}
- --pack={{ . }}
{{- end }}
{{- if .Values.policyConfigMap }}
- --policy=/etc/crdgate/policies
{{- end }}
{{- if .Values.schemaConfigMap }}
- --schema=/etc/crdgate/schemas
{{- end }}
{{- end }}

{{/* RBAC rules for the kinds whose objects are read. Takes the root, the verbs, and those for rbac.read. */}}
{{- define "crdgate.readRules" -}}
{{- $values := (first .).Values }}
{{- $verbs := index . 1 -}}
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
{{- if has "crossplane" ($values.packs | default list) }}
- apiGroups: [apiextensions.crossplane.io]
  resources: [compositeresourcedefinitions, compositions]
  verbs: {{ $verbs }}
- apiGroups: [pkg.crossplane.io]
  resources: [providers, functions, configurations, deploymentruntimeconfigs]
  verbs: {{ $verbs }}
{{- end }}
{{- if has "capi" ($values.packs | default list) }}
- apiGroups: [cluster.x-k8s.io]
  resources: [clusters, clusterclasses, machinedeployments, machinepools]
  verbs: {{ $verbs }}
{{- /* Each of Cluster API's providers adds its own kinds to these. */}}
- apiGroups: [bootstrap.cluster.x-k8s.io, controlplane.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]
  resources: ["*"]
  verbs: {{ $verbs }}
{{- end }}
{{- range $values.rbac.read }}
{{- if not .namespace }}
{{ include "crdgate.readRule" (list . (last $)) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes an entry of rbac.read, and the verbs for one that has none. */}}
{{- define "crdgate.readRule" -}}
{{- with first . }}
{{- range concat .apiGroups .resources }}
{{- if and (contains "*" .) (ne . "*") }}
{{- fail (printf "rbac.read has %q, which RBAC would read as a literal name: list the names, write \"*\" alone, or bind a ClusterRole such as crossplane-view with rbac.clusterRoles" .) }}
{{- end }}
{{- end -}}
- apiGroups: {{ toJson .apiGroups }}
  resources: {{ toJson .resources }}
  {{- with .resourceNames }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: {{ with .verbs }}{{ toJson . }}{{ else }}{{ last $ }}{{ end }}
{{- end }}
{{- end }}

{{/*
A Role in each namespace that rbac.read names, and its binding. Takes the root, what follows the name of the account, and
the verbs for an entry that has none.
*/}}
{{- define "crdgate.readRoles" -}}
{{- $root := first . }}
{{- $account := print (include "crdgate.name" $root) (index . 1) }}
{{- $byNamespace := dict }}
{{- range $entry := $root.Values.rbac.read }}
{{- with .namespace }}{{ $_ := set $byNamespace . (append (get $byNamespace . | default list) $entry) }}{{ end }}
{{- end }}
{{- range $namespace, $entries := $byNamespace }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ print $account ":read" | quote }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "crdgate.labels" $root | nindent 4 }}
rules:
  {{- range $entries }}
  {{- include "crdgate.readRule" (list . (last $)) | nindent 2 }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ print $account ":read" | quote }}
  namespace: {{ quote $namespace }}
  labels:
    {{- include "crdgate.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ print $account ":read" | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
{{- end }}

{{/* Binds each of rbac.clusterRoles. Takes the root and what follows the name of the account. */}}
{{- define "crdgate.readBindings" -}}
{{- $root := first . }}
{{- $account := print (include "crdgate.name" $root) (last .) }}
{{- /* RBAC has no patterns for the groups of providers. Crossplane adds each provider's kinds to this role. */}}
{{- $ofPacks := ternary (list "crossplane-view") list (has "crossplane" ($root.Values.packs | default list)) }}
{{- range concat ($root.Values.rbac.clusterRoles | default list) $ofPacks | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ print $account ":read:" . | quote }}
  labels:
    {{- include "crdgate.labels" $root | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote . }}}
subjects:
  - {kind: ServiceAccount, name: {{ $account }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
{{- end }}

{{/*
Not empty if the Policy CRD was kept from an install under another name or in another namespace. Helm refuses to
install over such an object. `lookup` finds nothing under `helm template`.
*/}}
{{- define "crdgate.hasForeignCrd" -}}
{{- with lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "policies.crdgate.dev" }}
{{- $name := dig "metadata" "annotations" "meta.helm.sh/release-name" $.Release.Name . }}
{{- $namespace := dig "metadata" "annotations" "meta.helm.sh/release-namespace" $.Release.Namespace . }}
{{- if or (ne $name $.Release.Name) (ne $namespace $.Release.Namespace) }}true{{ end }}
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
