apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: apps/v1
  kind: Deployment
  metadata: {name: shop, labels: {team: web}}
cases:
  - name: five replicas are fine
    object: {spec: {replicas: 5}}
  - name: six are too many
    object: {spec: {replicas: 6}}
    expect: {deny: [vap/replica-limit]}
