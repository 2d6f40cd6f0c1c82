{{- if .Values.certManager.enabled }}
{{- $name := include "crdgate.name" . }}
{{- if not .Values.certManager.issuerRef }}
# A lasting CA signs the server's certificate, so that renewing the latter leaves the caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "crdgate.metadata" (list . "-self-signed") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "crdgate.metadata" (list . "-root") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-root
  secretName: {{ $name }}-root
  duration: 87600h
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "crdgate.metadata" (list . "") | nindent 2 }}
spec:
  ca: {secretName: {{ $name }}-root}
---
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "crdgate.metadata" (list . "") | nindent 2 }}
spec:
  secretName: {{ include "crdgate.tlsSecret" . }}
  dnsNames: [{{ $name }}.{{ .Release.Namespace }}.svc]
  privateKey: {algorithm: ECDSA}
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "name" $name) | toJson }}
{{- end }}
