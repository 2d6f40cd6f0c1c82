apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: sql.gcp.upbound.io/v1beta2
  kind: DatabaseInstance
  metadata: {name: orders}
  spec: {forProvider: {region: europe-west4}}
cases:
  - name: a listed region is allowed
    lookups:
      - &regions
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: regions, namespace: platform}
        data: {allowed: europe-west1 europe-west4}
  - name: another region is denied
    object: {spec: {forProvider: {region: us-east1}}}
    lookups: [*regions]
    expect: {deny: [placement/region]}
  - name: without the ConfigMap no region is allowed
    lookups: []
    expect: {deny: [placement/region]}
  - name: where the ConfigMap cannot be read the rule only warns
    expect: {warn: [placement/region], messages: [this rule was not run]}
