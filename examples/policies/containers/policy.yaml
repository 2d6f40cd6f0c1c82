apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: containers
spec:
  description: Rules for the containers of Pods, Deployments, CronJobs and every other workload.
  targets:
    - workloads: true
  rules:
    - id: registry
      field: podTemplate.spec.allContainers[*].image
      rule: self.startsWith('registry.example.com/')
      message: use an image from registry.example.com
    - id: team
      field: podTemplate.metadata.labels.team
      required: true
      message: say which team runs these pods
