apiVersion: cloud.grafana.crossplane.io/v1alpha1
kind: Stack
metadata:
  name: shop
spec:
  forProvider:
    name: Shop
    slug: shop
    regionSlug: eu
    labels:
      team: shop
