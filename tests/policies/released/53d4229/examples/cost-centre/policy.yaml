# Every cluster's cloud resources are billed to a cost centre. A namespace can give its clusters a default:
#   kubectl label namespace shop example.com/cost-centre=cc-1042
apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: cost-centre
spec:
  targets:
    - {group: infrastructure.cluster.x-k8s.io, kind: GCPManagedCluster}
  defaults:
    - id: from-namespace
      description: A new cluster takes the cost centre of its namespace, and keeps it if a later update leaves it out.
      field: spec.additionalLabels['cost-centre']
      # With no such label this gives no value, and so nothing is filled in.
      expression: namespaceObject.metadata.labels[?'example.com/cost-centre']
  rules:
    - id: required
      description: Billing cannot assign what has no cost centre.
      field: spec.additionalLabels['cost-centre']
      required: true
      schema: {pattern: "^cc-[0-9]{4}$"}
      message: write a cost centre such as "cc-1042", or give the namespace the label example.com/cost-centre
