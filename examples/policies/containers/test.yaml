apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  metadata: {name: mailer, namespace: shop}
cases:
  - name: a Deployment needs the label only on its pods
    object:
      apiVersion: apps/v1
      kind: Deployment
      spec:
        template:
          metadata: {labels: {team: shop}}
          spec: {containers: [{name: mailer, image: registry.example.com/mailer:3}]}
  - name: a CronJob's init container comes from elsewhere
    object:
      apiVersion: batch/v1
      kind: CronJob
      spec:
        jobTemplate:
          spec:
            template:
              metadata: {labels: {team: shop}}
              spec: {initContainers: [{name: setup, image: busybox}]}
    expect: {deny: [containers/registry]}
  - name: a Pod has no team
    object: {apiVersion: v1, kind: Pod}
    expect: {deny: [containers/team]}
