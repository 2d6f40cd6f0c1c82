# Valid objects that leave as much as they can to the defaults.
apiVersion: v1
kind: Pod
metadata: {name: a, namespace: default, labels: {app: a}}
spec:
  hostNetwork: true
  serviceAccount: default
  terminationGracePeriodSeconds: -5
  tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists}]
  initContainers:
  - {name: setup, image: "registry.example.com:5000/setup", resources: {limits: {cpu: 0.5}}}
  containers:
  - name: app
    image: app:1
    ports: [{containerPort: 8080}]
    env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}, {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
    resources: {limits: {cpu: 2000m, memory: 1024Mi, ephemeral-storage: 1.5Gi}, requests: {cpu: "0.0001"}}
    livenessProbe: {httpGet: {port: 8080}, periodSeconds: 5}
    readinessProbe: {grpc: {port: 8080}}
    securityContext: {privileged: false}
    volumeMounts: [{name: bare, mountPath: /tmp, readOnly: false}]
  volumes:
  - {name: bare}
  - {name: memory, emptyDir: {sizeLimit: 1e3}}
  - {name: settings, configMap: {name: a}}
  - {name: secret, secret: {secretName: a}}
  - {name: host, hostPath: {path: /var}}
  - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
  - {name: rbd, rbd: {monitors: [a], image: a}}
  - {name: disk, azureDisk: {diskName: a, diskURI: "https://example.com/a"}}
  - {name: claim, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1G}}}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: shared, namespace: default}
spec:
  resources: {limits: {cpu: "4", memory: 4Gi}}
  initContainers:
  - {name: proxy, image: proxy:latest, restartPolicy: Always, resources: {requests: {cpu: 100m}}}
  - {name: setup, image: setup:1, resources: {requests: {cpu: "1"}}}
  containers:
  - {name: app, image: app:1, resources: {requests: {cpu: 250m, memory: 512Mi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a, namespace: default}
spec:
  replicas: 2
  strategy: {rollingUpdate: {maxSurge: 1}}
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec: {serviceAccountName: a, containers: [{name: a, image: a, resources: {limits: {memory: 1Gi}}}]}
status: {replicas: 3}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a, namespace: default}
spec:
  updateStrategy: {type: RollingUpdate}
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "a:1"}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a, namespace: default}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "a:1"}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: a, namespace: default}
spec:
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: "a:1"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: a, namespace: default}
spec:
  parallelism: 2
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: a, namespace: default}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: a, namespace: default}
spec: {type: LoadBalancer, sessionAffinity: ClientIP, selector: {app: a}, ports: [{port: 80, targetPort: http}]}
---
apiVersion: v1
kind: Service
metadata: {name: headless, namespace: default}
spec: {clusterIP: None, selector: {app: a}, ports: [{port: 53, protocol: UDP}]}
---
apiVersion: v1
kind: Secret
metadata: {name: a, namespace: default}
data: {a: "YQ==\n", b: Yg==}
stringData: {b: other, c: third}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, namespace: default, annotations: {note: text}}
immutable: false
data: {a: b}
binaryData: {c: Yw==}
---
apiVersion: v1
kind: Namespace
metadata: {name: a}
---
apiVersion: v1
kind: LimitRange
metadata: {name: a, namespace: default}
spec: {limits: [{type: Container, max: {cpu: "2"}, min: {memory: 1Mi}}]}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: a}
spec: {capacity: {storage: 1000Mi}, accessModes: [ReadWriteOnce], hostPath: {path: /data}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: a, namespace: default}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: fast
  resources: {requests: {storage: 1Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: a}
spec: {podCIDR: 10.0.0.0/24}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: a}
provisioner: example.com/disks
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: a}
spec: {attachRequired: false}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: a, namespace: default}
spec: {egress: [{ports: [{port: 53}]}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a, namespace: default}
spec:
  rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: a, namespace: default}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}]
ports: [{port: 80}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: a, namespace: default}
roleRef: {kind: Role, name: a}
subjects: [{kind: Group, name: a}, {kind: ServiceAccount, name: a}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a, namespace: default}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
  maxReplicas: 3
  behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: a, namespace: default}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 3}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: a, namespace: default}
spec: {maxUnavailable: 1, selector: {}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: a}
value: 10
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: a, namespace: default}
spec: {renewTime: "2026-01-31T12:00:00.500000+01:00"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: a}
webhooks:
- name: a.example.com
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig: {service: {name: a, namespace: a}}
  rules: [{apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [dials]}]
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: dials.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {plural: dials, kind: Dial}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, properties: {sizes: {type: array, items: {type: integer, maximum: 9}}}}}
