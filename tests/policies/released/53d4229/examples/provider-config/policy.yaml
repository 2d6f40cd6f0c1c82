# Each namespace uses one set of Grafana credentials, whatever it creates: the ClusterProviderConfig that is named
# after it. Without this, any team can name any other team's.
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: provider-config
spec:
  targets:
    # All the provider's namespaced managed kinds. Its ProviderConfigs are in grafana.m.crossplane.io, with no prefix.
    - {group: "*.grafana.m.crossplane.io", kind: "*"}
  variables:
    - name: own
      expression: "{'kind': 'ClusterProviderConfig', 'name': request.namespace}"
  rules:
    # This is a rule and no default, as the provider's CRDs fill in a reference to "default" before any webhook runs.
    - id: own-namespace
      description: A managed resource acts with the credentials of its own namespace.
      field: spec.providerConfigRef
      # Files often leave the namespace to kubectl: `crdgate check --namespace` gives it.
      when: request.namespace != ''
      required: true
      rule: self.?kind.orValue('') == variables.own.kind && self.?name.orValue('') == variables.own.name
      messageExpression: >-
        'this namespace has its own credentials: write {kind: %s, name: %s}'
        .format([variables.own.kind, variables.own.name])
  overrides:
    - rules: [provider-config/own-namespace]
      action: warn
      when: "'platform-admins' in request.userInfo.groups"
      until: 2027-06-30
      reason: the platform team is moving dashboards between stacks
