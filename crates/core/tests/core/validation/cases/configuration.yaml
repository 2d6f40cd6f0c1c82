object: {apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: fast}}
refused:
  - {data: {conf/app: a}}
  - {data: {..data: a}}
  - {binaryData.mode: YQ==, at: data.mode}
allowed:
  - {data: {.env: "", A_b-c.d: a}}
refusedUpdates:
  - {data.mode: slow, from: {immutable: true}, at: data}
  - {data.extra: "", from: {immutable: true}, at: data}
  - {immutable: false, from: {immutable: true}}
allowedUpdates:
  - {data.mode: slow, immutable: true}
  - {metadata.labels: {a: b}, from: {immutable: true}}
---
object: {apiVersion: v1, kind: Secret, metadata: {name: app}, type: Opaque, data: {token: YQ==}}
refused:
  - {data: {a b: YQ==}}
  - {data: {tls.crt: YQ==}, type: kubernetes.io/tls}
  - {type: kubernetes.io/basic-auth, at: data}
  - {data: {ssh-privatekey: ""}, type: kubernetes.io/ssh-auth}
  - {data: {.dockerconfigjson: YQ==}, type: kubernetes.io/dockerconfigjson}
  - {data: {.dockerconfigjson: ""}, type: kubernetes.io/dockerconfigjson}
  - {type: kubernetes.io/dockercfg, at: data}
  - {type: kubernetes.io/service-account-token, at: metadata.annotations}
allowed:
  - {data: {tls.crt: "", tls.key: ""}, type: kubernetes.io/tls}
  - {data: {.dockerconfigjson: "e3\n0="}, type: kubernetes.io/dockerconfigjson}
  - {data: {username: YQ==}, type: kubernetes.io/basic-auth}
  - {type: Any Type}
refusedUpdates:
  - {type: example.com/token}
  - {data.token: Yg==, from: {immutable: true}, at: data}
---
object: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
refused:
  - {metadata.name: shop.eu, at: metadata}
  - {spec.finalizers: [cleanup]}
---
object: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
refused:
  - {metadata.name: "system:app"}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata: {name: "app:Reader"}
  rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
refused:
  - {rules.0.verbs: []}
  - {rules.0.apiGroups: null}
  - {rules.0.resources: null}
  - {rules.0: {nonResourceURLs: [/healthz], verbs: [get]}}
allowed:
  - {rules.0.verbs: [anything]}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata: {name: reader}
  rules: [{nonResourceURLs: [/healthz], verbs: [get]}]
refused:
  - {rules.0.apiGroups: [""], at: rules.0.nonResourceURLs}
  - {aggregationRule: {}}
allowed:
  - {metadata.namespace: Not_Kept}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata: {name: reader}
  roleRef: {kind: Role, name: reader}
  subjects: [{kind: ServiceAccount, name: app}, {kind: User, name: Ann Lee}]
refused:
  - {roleRef.kind: role}
  - {roleRef.apiGroup: rbac.authorization.k8s.io/v1}
  - {roleRef.name: null}
  - {subjects.0.kind: Serviceaccount}
  - {subjects.0.apiGroup: rbac.authorization.k8s.io}
  - {subjects.0.name: "system:serviceaccount:shop:app"}
refusedUpdates:
  - {roleRef.name: writer}
allowedUpdates:
  - {roleRef.apiGroup: rbac.authorization.k8s.io, subjects: []}
---
object:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata: {name: reader}
  roleRef: {kind: ClusterRole, name: reader}
  subjects: [{kind: ServiceAccount, name: app, namespace: shop}]
refused:
  - {roleRef.kind: Role}
  - {subjects.0.namespace: null}
---
object: {apiVersion: v1, kind: ResourceQuota, metadata: {name: team}, spec: {hard: {pods: 10, requests.cpu: 4}}}
refused:
  - {spec.hard.deployments: 5}
  - {spec.hard.storage: 5Gi}
  - {spec.hard.pods: 1500m}
  - {spec.hard.pods: -1}
  - {spec.scopes: [BestEffort]}
  - {spec.scopes: [Terminating], spec.hard: {hugepages-2Mi: 1Gi}}
  - {spec.scopes: [Terminating, NotTerminating]}
  - {spec.scopeSelector.matchExpressions: [{scopeName: PriorityClass, operator: In}]}
  - {spec.scopeSelector.matchExpressions: [{scopeName: Terminating, operator: DoesNotExist}]}
allowed:
  - {spec.hard: {count/deployments.apps: 5, requests.nvidia.com/gpu: 1}, spec.scopes: [BestEffort]}
  - {spec.hard: {requests.hugepages-2Mi: 1Gi}}
refusedUpdates:
  - {spec.scopes: [Terminating]}
---
object:
  apiVersion: v1
  kind: LimitRange
  metadata: {name: team}
  spec: {limits: [{type: Container, min: {cpu: 100m}, max: {cpu: 1}}]}
refused:
  - {spec.limits.0.type: Containers}
  - {spec.limits.1: {type: Container}}
  - {spec.limits.0.min.cpu: 2, at: spec.limits.0}
  - {spec.limits.0.default.cpu: 2, at: spec.limits.0}
  - {spec.limits.0.max.storage: 1Gi}
  - {spec.limits.0.maxLimitRequestRatio.cpu: 11}
  - {spec.limits.1: {type: Pod, default: {cpu: 1}}}
  - {spec.limits.1: {type: PersistentVolumeClaim}}
allowed:
  - {metadata.name: null}
  - {spec.limits.0.maxLimitRequestRatio.cpu: 10, spec.limits.1: {type: PersistentVolumeClaim, max: {storage: 1Gi}}}
---
object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000000000}
refused:
  - {value: 1000000001}
  - {metadata.name: system-high}
  - {preemptionPolicy: Always}
refusedUpdates:
  - {value: 5}
---
object:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingWebhookConfiguration
  metadata: {name: check}
  webhooks:
    - name: check.example.com
      sideEffects: None
      admissionReviewVersions: [v1]
      clientConfig: {service: {name: check, namespace: shop}}
      rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
refused:
  - {webhooks.0.name: example.com}
  - {webhooks.0.sideEffects: null}
  - {webhooks.0.sideEffects: Unknown}
  - {webhooks.0.admissionReviewVersions: [v2]}
  - {webhooks.0.timeoutSeconds: 31}
  - {webhooks.0.clientConfig: {url: "http://127.0.0.1"}}
  - {webhooks.0.clientConfig.service.path: validate}
  - {webhooks.0.rules.0.operations: [PATCH]}
  - {webhooks.0.rules.0.apiGroups: ["*", apps]}
