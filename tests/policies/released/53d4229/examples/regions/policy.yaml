# Keeps what a namespace creates in the regions that its label allows:
#   kubectl label namespace shop example.com/residency=eu
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: regions
spec:
  targets:
    - {group: infrastructure.cluster.x-k8s.io, kind: GCPManagedCluster}
  variables:
    - name: residency
      expression: namespaceObject.metadata.labels[?'example.com/residency'].orValue('')
    - name: allowed
      # London and Zurich also start with "europe-", so a prefix would not do.
      expression: >-
        {
          'eu': ['europe-west1', 'europe-west3', 'europe-west4', 'europe-north1'],
          'us': ['us-central1', 'us-east1', 'us-west1']
        }[?variables.residency].orValue([])
  rules:
    - id: residency
      description: >-
        A namespace with the label example.com/residency keeps its clusters and subnets in that area. A value that this
        policy does not know allows no region, so a slip in the label opens nothing.
      field: [spec.region, "spec.network.subnets[*].region"]
      when: variables.residency != '' && self != ''
      rule: self in variables.allowed
      messageExpression: >-
        '%s is outside the residency %s of this namespace: %s'.format([
          strings.quote(self), strings.quote(variables.residency),
          size(variables.allowed) > 0 ? 'use one of ' + variables.allowed.join(', ') : 'label it eu or us'])
