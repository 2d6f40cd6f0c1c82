apiVersion: apps/v1
kind: Deployment
metadata: {name: shop, labels: {team: web}}
spec:
  selector: {matchLabels: {app: shop}}
  replicas: 12
  template:
    metadata: {labels: {app: shop}}
    spec:
      containers:
        - {name: shop, image: "shop:1.0"}
