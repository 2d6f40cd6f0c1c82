resources: [dashboards.yaml, shop.yaml]
