# The vendors' CRDs accept both of these.
apiVersion: cloud.grafana.crossplane.io/v1alpha1
kind: Stack
metadata:
  name: blog
spec:
  forProvider:
    name: Blog
    slug: my-blog
    regionSlug: eu
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPManagedCluster
metadata:
  name: blog
  namespace: default
spec:
  project: blog-prod-1
  region: europe-west4
  network:
    name: blog
    subnets:
      - name: nodes
        region: europe-west4
        cidrBlock: 10.10.0.0/16
        secondaryCidrBlocks:
          pods: 10.10.128.0/17
