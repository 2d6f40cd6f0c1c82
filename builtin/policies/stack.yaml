apiVersion: crdgate.dev/v1alpha1
kind: Policy
metadata:
  name: stack
spec: {}
