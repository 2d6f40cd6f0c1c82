apiVersion: storage.gcp.upbound.io/v1beta2
kind: Bucket
metadata:
  name: invoices
  annotations:
    crossplane.io/external-name: shop-invoices-eu
spec:
  forProvider: {location: EU}
