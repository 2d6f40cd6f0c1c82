# Model-labelled. A case that starts with a rule's id either makes that rule fire, or is a near miss of it.
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: GCPManagedControlPlane
  metadata: {name: shop, namespace: fleet}
  spec: {project: shop-prod, location: europe-west4, clusterName: shop}
cases:
  - name: "fixed-fields: each of a plane's"
    oldObject: {}
    object: {spec: {project: blog, location: us-east1, clusterName: blog, enableAutopilot: true}}
    expect:
      deny: [gke/fixed-fields]
      messages: ['project cannot be changed from "shop-prod" to "blog"', location cannot, clusterName cannot, enableAutopilot cannot]
  - name: "fixed-fields: the network changes, a default is spelt out, and the name is left to CAPG"
    oldObject: {}
    object: {spec: {clusterName: null, enableAutopilot: false, clusterNetwork: {useIPAliases: true}}}

  - name: "name-format: 41 characters"
    object: {spec: {clusterName: a1234567890123456789012345678901234567890}}
    expect: {deny: [gke/name-format]}
  - name: "name-format: 40 characters, and a dot in the plane's own name"
    object: {metadata: {name: shop.v2}, spec: {clusterName: a123456789012345678901234567890123456789}}

  - name: "version-partial: two numbers"
    object: {spec: {controlPlaneVersion: "1.33"}}
    expect: {warn: [gke/version-partial]}
  - name: "version-partial: GKE's own form"
    object: {spec: {version: 1.33.2-gke.100}}

  - name: "ranges-ignored: no aliases"
    object: {spec: {clusterNetwork: {pod: {cidrBlock: 10.64.0.0/14}}}}
    expect: {warn: [gke/ranges-ignored]}
  - name: "ranges-ignored: with aliases"
    object: {spec: {clusterNetwork: {useIPAliases: true, pod: {cidrBlock: 10.64.0.0/14}}}}
---
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: GCPManagedMachinePool
  metadata: {name: general, namespace: fleet}
  spec: {}
cases:
  - name: "fixed-fields: set after creation"
    oldObject: {}
    object: {spec: &spot {diskSizeGb: 200, spot: true, preemptible: true}}
    expect: {deny: [gke/fixed-fields], messages: [diskSizeGb cannot be changed from unset, spot cannot, preemptible cannot]}
  - name: "fixed-fields: a trial"
    dryRun: true
    oldObject: {}
    object: {metadata: {annotations: {topology.cluster.x-k8s.io/dry-run: ""}}, spec: *spot}
  - name: "fixed-fields: labels and scaling change"
    oldObject: {spec: *spot}
    object: {spec: {<<: *spot, additionalLabels: {team: shop}, scaling: {maxCount: 3}}}

  - name: "name-format: a dot in the pool's own name"
    object: {metadata: {name: general.v2}}
    expect: {deny: [gke/name-format]}
  - name: "name-format: that name beside a nodePoolName"
    object: {metadata: {name: general.v2}, spec: {nodePoolName: general}}

  - name: "scaling-range: above the default maximum"
    object: {spec: {scaling: {minCount: 2}}}
    expect: {deny: [gke/scaling-range], messages: [which is 1 when unset]}
  - name: "scaling-range: a count with no autoscaling"
    object: {spec: {scaling: {enableAutoscaling: false, maxCount: 2}}}
    expect: {deny: [gke/scaling-range]}
  - name: "scaling-range: equal counts"
    object: {spec: {scaling: {minCount: 2, maxCount: 2}}}
---
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
  kind: GCPCluster
  metadata: {name: shop, namespace: fleet}
  spec: {project: shop-prod, region: europe-west1}
cases:
  - name: "fixed-fields: credentials are added"
    oldObject: {}
    object: {spec: {credentialsRef: {name: key, namespace: fleet}}}
    expect: {deny: [gke/fixed-fields]}

  - name: "failure-domains: a region with a longer name"
    object: {spec: {failureDomains: [europe-west10-a]}}
    expect: {warn: [gke/failure-domains]}
  - name: "failure-domains: a zone of the region"
    object: {spec: {failureDomains: [europe-west1-b]}}
---
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: cluster.x-k8s.io/v1beta2
  kind: MachinePool
  metadata: {name: general, namespace: fleet}
  spec:
    clusterName: shop
    template:
      spec:
        infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: GCPManagedMachinePool, name: general}
cases:
  - name: "autopilot-pool: a standard cluster"
    lookups: &standard
      - &cluster
        apiVersion: cluster.x-k8s.io/v1beta2
        kind: Cluster
        metadata: &shop {name: shop, namespace: fleet}
        spec: {controlPlaneRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: GCPManagedControlPlane, name: shop}}
      - &plane
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: GCPManagedControlPlane
        metadata: *shop
        spec: {location: europe-west1-b}
      - &pool
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
        kind: GCPManagedMachinePool
        metadata: {name: general, namespace: fleet}
        spec: {nodeLocations: [europe-west1-b, europe-west1-c], scaling: {maxCount: 9}}
  - name: "autopilot-pool: an Autopilot cluster"
    lookups: [*cluster, {<<: *plane, spec: {location: europe-west1, enableAutopilot: true}}, *pool]
    expect: {deny: [gke/autopilot-pool]}

  - name: "node-locations: another region"
    lookups: [*cluster, *plane, {<<: *pool, spec: {nodeLocations: [europe-west10-a]}}]
    expect: {deny: [gke/node-locations], messages: [use zones of europe-west1 ]}
  - name: "node-locations: other zones of a zonal cluster's region"
    lookups: *standard

  - name: "replicas-zones: three over two"
    object: {spec: {replicas: 3}}
    lookups: *standard
    expect: {warn: [gke/replicas-zones]}
  - name: "replicas-zones: four over two"
    object: {spec: {replicas: 4}}
    lookups: *standard

  - name: "scaling-default: no maximum"
    object: {spec: {replicas: 3}}
    lookups: [*cluster, *plane, {<<: *pool, spec: {}}]
    expect: {warn: [gke/scaling-default]}
  - name: "scaling-default: no autoscaling"
    object: {spec: {replicas: 3}}
    lookups: [*cluster, *plane, {<<: *pool, spec: {scaling: {enableAutoscaling: false}}}]
