apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPManagedCluster
metadata:
  name: shop
  namespace: default
spec:
  project: shop-prod-1
  region: europe-west4
  network:
    name: shop
    autoCreateSubnetworks: false
    subnets:
      - name: nodes
        region: europe-west4
        cidrBlock: 10.10.0.0/20
        secondaryCidrBlocks:
          pods: 10.20.0.0/16
          services: 10.30.0.0/20
