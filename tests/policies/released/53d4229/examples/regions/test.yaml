apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: GCPManagedCluster
  metadata: {name: shop, namespace: shop}
  spec:
    project: shop-prod-1
    region: europe-west4
    additionalLabels: {cost-centre: cc-1042} # for when the cost-centre example is loaded too
cases:
  - name: an EU namespace may use the Netherlands
    namespace: &eu {labels: {example.com/residency: eu}}
  - name: an EU namespace may not use London
    namespace: *eu
    object: &london {spec: {region: europe-west2}}
    expect:
      deny: [regions/residency]
      messages: [use one of europe-west1]
  - name: a subnet counts too
    namespace: *eu
    object:
      spec:
        network:
          subnets: [{name: backup, region: us-east1, cidrBlock: 10.10.0.0/20}]
    expect: {deny: [regions/residency]}
  - name: a namespace with no label may use any region
    object: *london
  - name: an unknown label allows no region
    namespace: {labels: {example.com/residency: europe}}
    expect:
      deny: [regions/residency]
      messages: [label it eu or us]
  - name: a cluster that is older than the label can still be edited
    namespace: *eu
    oldObject: *london
    object: {spec: {region: europe-west2, additionalLabels: {team: shop}}}
