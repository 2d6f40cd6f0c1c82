# Model-labelled. A case that starts with a rule's id either makes that rule fire, or is a near miss of it.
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
        clusterName: shop
        version: v1.33.2
        bootstrap: {dataSecretName: ""}
        infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: DockerMachinePool, name: general}
cases:
  - name: "cluster-name: the two differ"
    object: {spec: {clusterName: blog}}
    expect: {deny: [capi/cluster-name]}
  - name: "cluster-name: in v1beta1"
    object: {apiVersion: cluster.x-k8s.io/v1beta1, spec: {clusterName: blog}}

  - name: "bootstrap-missing: empty"
    object: {spec: {template: {spec: {bootstrap: {dataSecretName: null}}}}}
    expect: {deny: [capi/bootstrap-missing]}
  - name: "bootstrap-missing: an empty dataSecretName"

  - name: "version-format: two numbers"
    object: {spec: {template: {spec: {version: v1.33}}}}
    expect: {deny: [capi/version-format]}
  - name: "version-format: no v, and a suffix"
    object: {spec: {template: {spec: {version: 1.33.2+rke2r1}}}}
  - name: "version-format: a variable"
    object: {spec: {template: {spec: {version: "${VERSION}"}}}}

  - name: "ref-template: a pool's config"
    object: {spec: {template: {spec: {bootstrap: {dataSecretName: null, configRef: &template {kind: KubeadmConfigTemplate, name: a}}}}}}
    expect: {deny: [capi/ref-template], messages: [refer to a KubeadmConfig ]}
  - name: "ref-template: beside a dataSecretName"
    object: {spec: {template: {spec: {bootstrap: {configRef: *template}}}}}
  - name: "ref-template: a MachineDeployment clones it"
    object: {kind: MachineDeployment, spec: {template: {spec: {bootstrap: {dataSecretName: null, configRef: *template}}}}}

  - name: "ref-shared: two pools"
    peers: [{metadata: {name: batch}}]
    expect: {deny: [capi/ref-shared], messages: [MachinePool batch refers to DockerMachinePool "general" too]}
  - name: "ref-shared: in another namespace"
    peers: [{metadata: {name: batch, namespace: lab}}]

  - name: "version-skew: newer than the control plane"
    object: {spec: {template: {spec: {version: v1.34.0}}}}
    lookups: &fleet
      - {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DockerMachinePool, metadata: {name: general, namespace: fleet}}
      - apiVersion: cluster.x-k8s.io/v1beta2
        kind: Cluster
        metadata: &shop {name: shop, namespace: fleet}
        spec: {controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: KubeadmControlPlane, name: shop}}
      - {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlane, metadata: *shop, spec: {version: v1.33.0}}
    expect: {warn: [capi/version-skew]}
  - name: "version-skew: four older"
    object: {spec: {template: {spec: {version: v1.29.0}}}}
    lookups: *fleet
    expect: {warn: [capi/version-skew]}
  - name: "version-skew: three older"
    object: {spec: {template: {spec: {version: v1.30.0}}}}
    lookups: *fleet

  - name: "ref-missing: the Cluster and the pool"
    lookups: []
    expect: {warn: [capi/ref-missing], messages: [there is no Cluster "shop", there is no DockerMachinePool "general"]}
  - name: "ref-missing: both are there"
    lookups: *fleet
---
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: controlplane.cluster.x-k8s.io/v1beta2
  kind: KubeadmControlPlane
  metadata: {name: shop, namespace: fleet}
  spec: {version: v1.33.2, replicas: 3}
cases:
  - name: "version-step: to a pre-release two minors on"
    oldObject: {}
    object: {spec: {version: v1.35.0-alpha.0}}
    expect: {deny: [capi/version-step]}
  - name: "version-step: to a late patch of the next minor"
    oldObject: {}
    object: {spec: {version: v1.34.18}}
  - name: "version-step: a trial"
    dryRun: true
    oldObject: {}
    object: {metadata: {annotations: {topology.cluster.x-k8s.io/dry-run: ""}}, spec: {version: v1.35.0}}

  - name: "etcd-replicas: two"
    object: {spec: {replicas: 2}}
    expect: {deny: [capi/etcd-replicas]}
  - name: "etcd-replicas: two, with an external etcd"
    object: {spec: {replicas: 2, kubeadmConfigSpec: &external {clusterConfiguration: {etcd: {external: {endpoints: [a]}}}}}}
  - name: "etcd-replicas: none, with an external etcd"
    object: {spec: {replicas: 0, kubeadmConfigSpec: *external}}
    expect: {deny: [capi/etcd-replicas]}
---
apiVersion: crdgate.dev/v1alpha1
kind: PolicyTest
base:
  apiVersion: cluster.x-k8s.io/v1beta2
  kind: Cluster
  metadata: {name: shop, namespace: fleet}
  spec:
    clusterNetwork: {pods: {cidrBlocks: [10.96.0.0/12]}}
    topology: {classRef: {name: small}, version: v1.33.2}
cases:
  - name: "version-step: a downgrade by a patch"
    oldObject: {}
    object: {spec: &older {topology: {version: v1.33.1}}}
    expect: {deny: [capi/version-step]}
  - name: "version-step: a downgrade with the annotation"
    oldObject: {}
    object: {metadata: {annotations: {unsafe.topology.cluster.x-k8s.io/disable-update-version-check: ""}}, spec: *older}
  - name: "version-step: two minors up, which a class may allow"
    oldObject: {}
    object: {spec: {topology: {version: v1.35.0}}}
  - name: "version-step: only the build tag changes"
    oldObject: {spec: {topology: {version: v1.33.2+b}}}
    object: {spec: {topology: {version: v1.33.2+a}}}

  - name: "cidr-overlap: services among the pods"
    object: {spec: {clusterNetwork: {services: {cidrBlocks: [10.111.0.0/16]}}}}
    expect: {warn: [capi/cidr-overlap], messages: [overlaps the pod range 10.96.0.0/12]}
  - name: "cidr-overlap: next to them, and IPv6"
    object: {spec: {clusterNetwork: {services: {cidrBlocks: [10.112.0.0/16, "fd00::/108"]}}}}

  - name: "ref-missing: the class, in v1beta1"
    object: {apiVersion: cluster.x-k8s.io/v1beta1, spec: {topology: {classRef: null, class: small, classNamespace: lab}}}
    lookups: &classes
      - apiVersion: cluster.x-k8s.io/v1beta2
        kind: ClusterClass
        metadata: {name: small, namespace: fleet}
        spec: {workers: {machineDeployments: [{class: general}]}}
    expect: {warn: [capi/ref-missing], messages: [there is no ClusterClass "small"]}
  - name: "ref-missing: a worker's class"
    object: {spec: {topology: {workers: {machineDeployments: [{name: a, class: general}, {name: b, class: gpu}]}}}}
    lookups: *classes
    expect: {warn: [capi/ref-missing], messages: ['machineDeployments[1].class: the ClusterClass has no class "gpu"']}

  - name: "delete-destroys: a Cluster"
    operation: DELETE
    expect: {warn: [capi/delete-destroys]}
  - name: "delete-destroys: terminating already"
    operation: DELETE
    object: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}
