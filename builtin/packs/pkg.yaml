# Built into crdgate. docs/policies.md explains the format, and tests/pkg.yaml beside this file holds the cases.
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: pkg
  labels: {crdgate.dev/pack: crossplane}
spec:
  description: |
    Rules for Crossplane's packages: `Provider`, `Function` and `Configuration`.

  targets:
    - {group: pkg.crossplane.io, kind: Provider}
    - {group: pkg.crossplane.io, kind: Function}
    - {group: pkg.crossplane.io, kind: Configuration}

  lookups:
    - name: runtimeConfig
      targets: [{group: pkg.crossplane.io, kind: DeploymentRuntimeConfig}]

  rules:
    - id: duplicate
      description: >-
        Two objects cannot install one package, whatever their tags or digests. Crossplane then resolves the
        dependencies of no package at all. It does not apply where either has `skipDependencyResolution` or
        `revisionActivationPolicy: Manual`.
      field: spec.package
      peers:
        pairwise: true
        # Only the last part of the path can have a tag. A colon before that is a registry's port.
        key: >-
          object.spec.?skipDependencyResolution.orValue(false) == true ||
          object.spec.?revisionActivationPolicy.orValue('') == 'Manual' ? null :
          self.split('@')[0].find('^(.*/)?[^:]*')
        value: object.kind
      rule: size(peers) == 0
      identity: self.split('@')[0].find('^(.*/)?[^:]*')
      messageExpression: >-
        '%s %s installs this package already, and a second copy breaks dependency resolution for every package: change
        the version there instead'.format([peers[0].value, peers[0].name])
      message: another object installs this package already; change the version there instead

    - id: ref-missing
      description: >-
        The DeploymentRuntimeConfig in `runtimeConfigRef` does not exist, so the package does not start. Crossplane
        makes the one named `default` itself.
      action: warn
      field: spec.runtimeConfigRef.name
      rule: self == 'default' || !lookups.runtimeConfig.lacks(self)
      messageExpression: >-
        'there is no DeploymentRuntimeConfig %s, so the package would not start'.format([strings.quote(self)])
