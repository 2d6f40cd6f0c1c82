{{- /*
The server writes each entry's rules, by the entry's name, and its caBundle, so neither stands here.
Nor does `failurePolicy: Fail`, the default: owning it would make an upgrade conflict with the emergency switch.
*/}}

{{- /* Takes the root, the entry's name and its route. */}}
{{- define "crdgate.entry" -}}
{{- $root := first . -}}
- name: {{ index . 1 }}
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig:
    service:
      name: {{ include "crdgate.name" $root }}
      namespace: {{ $root.Release.Namespace | quote }}
      port: 10250
      path: /{{ last . }}
    {{- with $root.Values.tls.caBundle }}
    caBundle: {{ b64enc . }}
    {{- end }}
  namespaceSelector:
    matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values: {{ list $root.Release.Namespace "kube-system" | uniq | toJson }}
  {{- if eq (last .) "mutate" }}
  reinvocationPolicy: IfNeeded
  {{- end }}
{{- end }}

{{- /* True for the writes that an outage blocks. */}}
{{- $blocked := "[object, oldObject].exists(o, o.exists(k, !(k in ['metadata', 'status']) && object[?k] != oldObject[?k]))" }}
{{- with .Values.providerServiceAccounts }}
{{- $accounts := join "|" . | replace "." "[.]" | replace "*" "[^:]*" | replace "/" ":" }}
{{- $blocked = printf "!request.userInfo.username.matches('^system:serviceaccount:(%s)$') && %s" $accounts $blocked }}
{{- end }}
{{- $blocked = printf "request.operation != 'UPDATE' || %s" $blocked }}

{{- range $route, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ include "crdgate.name" $ }}
  labels:
    {{- include "crdgate.labels" $ | nindent 4 }}
  {{- if $.Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ include "crdgate.name" $ }}
  {{- end }}
webhooks:
  # The only entry that an outage fails. The emergency switch finds it by its place, the first.
  {{- include "crdgate.entry" (list $ (print $route ".crdgate.dev") $route) | nindent 2 }}
    {{- if eq $.Values.failurePolicy "Ignore" }}
    failurePolicy: Ignore
    {{- end }}
    timeoutSeconds: 10
    matchConditions:
      - name: blocked-by-an-outage
        expression: {{ quote $blocked }}
  {{- include "crdgate.entry" (list $ (print "fail-open." $route ".crdgate.dev") $route) | nindent 2 }}
    failurePolicy: Ignore
    timeoutSeconds: 3
    matchConditions:
      - name: not-blocked-by-an-outage
        expression: {{ printf "!(%s)" $blocked | quote }}
  {{- if eq $route "validate" }}
  {{- include "crdgate.entry" (list $ "policies.validate.crdgate.dev" $route) | nindent 2 }}
    failurePolicy: Ignore
    timeoutSeconds: 5
  {{- include "crdgate.entry" (list $ "deletes.validate.crdgate.dev" $route) | nindent 2 }}
    failurePolicy: Ignore
    timeoutSeconds: 10
  {{- end }}
{{- end }}
