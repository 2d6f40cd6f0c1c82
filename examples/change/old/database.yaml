apiVersion: sql.gcp.upbound.io/v1beta2
kind: DatabaseInstance
metadata:
  name: orders
spec:
  forProvider: {region: europe-west4, databaseVersion: POSTGRES_16}
