apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: placement
spec:
  description: Cloud resources run only in the regions that the platform team lists in a ConfigMap.
  targets:
    - fields: [spec.forProvider]
  lookups:
    - name: regions
      targets: [{group: "", kind: ConfigMap}]
      only: {namespace: platform, name: regions}
      value: object.data.allowed.split(' ')
  rules:
    - id: region
      field: spec.forProvider.region
      rule: self in lookups.regions().orValue([])
      message: this region is not in the ConfigMap platform/regions
