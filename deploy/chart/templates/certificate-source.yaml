{{- /*
Stops an upgrade that changes where certificates come from, while failed calls block writes: the pods and the caBundle
cannot change at one instant. `lookup` finds nothing under `helm template`.
*/}}
{{- $name := include "crdgate.name" . }}
{{- $deployment := lookup "apps/v1" "Deployment" .Release.Namespace $name }}
{{- if $deployment }}
{{- $wanted := ternary "certManager" (ternary "tls.secretName" "its own CA" (not (empty .Values.tls.secretName))) .Values.certManager.enabled }}
{{- $live := "its own CA" }}
{{- range $deployment.spec.template.spec.volumes }}
{{- if eq .name "tls" }}{{ $live = "tls.secretName" }}{{ end }}
{{- end }}
{{- $blocks := false }}
{{- range $kind := list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
{{- with lookup "admissionregistration.k8s.io/v1" $kind "" $name }}
{{- if and (ne $live "its own CA") (dig "metadata" "annotations" "cert-manager.io/inject-ca-from" "" .) }}
{{- $live = "certManager" }}
{{- end }}
{{- range .webhooks }}
{{- if eq .failurePolicy "Fail" }}{{ $blocks = true }}{{ end }}
{{- end }}
{{- end }}
{{- end }}
{{- if and $blocks (ne $live $wanted) }}
{{- fail (printf "changing crdgate's certificates from %s to %s would block writes. Throw the emergency switch, delete the Deployment, upgrade with --wait (and on Helm 4 --force-conflicts), then switch back: see Certificates in docs/access.md" $live $wanted) }}
{{- end }}
{{- end }}
