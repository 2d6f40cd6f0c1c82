apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: oss.grafana.m.crossplane.io/v1alpha1
  kind: Folder
  metadata: {name: alerts, namespace: shop}
  spec:
    providerConfigRef: {kind: ClusterProviderConfig, name: shop}
cases:
  - name: a namespace may use its own
  - name: a namespace may not use another's
    object: &borrowed {spec: {providerConfigRef: {name: billing}}}
    expect:
      deny: [provider-config/own-namespace]
      messages: ["write {kind: ClusterProviderConfig, name: shop}"]
  - name: it holds for every kind of the provider
    object:
      apiVersion: alerting.grafana.m.crossplane.io/v1alpha1
      kind: ContactPoint
      spec: {providerConfigRef: {kind: ProviderConfig}}
    expect: {deny: [provider-config/own-namespace]}
  - name: leaving it out would mean the shared default
    object: {spec: {providerConfigRef: null}}
    expect: {deny: [provider-config/own-namespace]}
  - name: a ProviderConfig itself is no target
    object: {apiVersion: grafana.m.crossplane.io/v1beta1, kind: ProviderConfig, spec: {providerConfigRef: null}}
  - name: the platform team gets a warning to the end of June 2027
    groups: [platform-admins]
    time: 2027-06-30
    object: *borrowed
    expect: {warn: [provider-config/own-namespace]}
  - name: after that it is denied like anyone else
    groups: [platform-admins]
    time: 2027-07-01
    object: *borrowed
    expect: {deny: [provider-config/own-namespace]}
