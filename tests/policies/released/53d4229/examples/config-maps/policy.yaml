# A policy needs no CRD and no schema. This one is for a core kind.
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: config-maps
spec:
  targets:
    - {group: "", kind: ConfigMap}
  rules:
    - id: no-private-keys
      description: ConfigMaps are readable by more people than Secrets, and are usually not encrypted at rest.
      field: data[*]
      rule: "!self.matches('-----BEGIN [A-Z ]*PRIVATE KEY-----')"
      # Messages reach logs, so this one does not show the value.
      message: this holds a private key; keep it in a Secret
    - id: secret-like-key
      description: A key with such a name usually holds a credential.
      action: warn
      field: ["data[*]", "binaryData[*]"]
      rule: "!key.matches('(?i)(password|secret|token)$')"
      # A new value under a key that was already there is no new finding.
      identity: key
      messageExpression: strings.quote(key) + ' sounds like a credential; if it is one, keep it in a Secret'
    - id: keep
      description: A ConfigMap with the label example.com/keep cannot be deleted until the label is removed.
      operations: [DELETE]
      field: metadata.labels['example.com/keep']
      rule: self != 'true'
      message: this ConfigMap is marked to be kept; remove the label first
