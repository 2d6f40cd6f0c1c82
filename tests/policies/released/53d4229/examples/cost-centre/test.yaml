apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: GCPManagedCluster
  metadata: {name: shop, namespace: shop}
  spec: {project: shop-prod-1, region: europe-west4}
cases:
  - name: the namespace gives the default
    namespace: &billed {labels: {example.com/cost-centre: cc-1042}}
    expect:
      defaults: {spec.additionalLabels.cost-centre: cc-1042}
  - name: a cluster's own cost centre stays
    namespace: *billed
    object: &own {spec: {additionalLabels: {cost-centre: cc-7000}}}
    expect:
      defaults: {spec.additionalLabels.cost-centre: cc-7000}
  - name: an update that drops it gets the old one back
    namespace: *billed
    oldObject: *own
    expect:
      defaults: {spec.additionalLabels.cost-centre: cc-7000}
  - name: with no default it is required
    expect: {deny: [cost-centre/required]}
  - name: a team's name is no cost centre
    object: {spec: {additionalLabels: {cost-centre: shop}}}
    expect: {deny: [cost-centre/required]}
  - name: a cluster that is older than the policy can still be edited
    oldObject: {}
    object: {spec: {additionalLabels: {team: shop}}}
