# Objects are each other's peers, so the hook checks whole folders, not only the changed files.
# Name one cluster's folders in `args`, and repeat the hook for each cluster.
- id: crdgate
  name: crdgate check
  description: Gives the cluster's verdict on Kubernetes manifests
  language: rust
  entry: crdgate check
  args: [.]
  files: \.(ya?ml|json)$
  pass_filenames: false
