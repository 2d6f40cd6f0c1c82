object:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data}
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
refused:
  - {spec.accessModes: null}
  - {spec.accessModes: [RWO]}
  - {spec.accessModes.1: ReadWriteOncePod, at: spec.accessModes}
  - {spec.resources: null}
  - {spec.resources.requests.storage: 0}
  - {spec.storageClassName: "-"}
  - {spec.volumeMode: block}
  - {spec.dataSourceRef: {kind: VolumeSnapshot, name: snap}}
allowed:
  - {spec.storageClassName: ""}
  - {spec.dataSource: {kind: VolumeSnapshot, name: snap}}
refusedUpdates:
  - {spec.accessModes: [ReadWriteMany]}
  - {spec.storageClassName: fast, from: {spec.storageClassName: slow}}
  - {spec.storageClassName: null, from: {spec.storageClassName: slow}}
allowedUpdates:
  - {spec.storageClassName: fast, spec.volumeName: disk}
---
object:
  apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk}
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disk.example.com, volumeHandle: a}}
refused:
  - {spec.capacity: null}
  - {spec.capacity.iops: 5}
  - {spec.persistentVolumeReclaimPolicy: Keep}
  - {spec.csi: null, at: spec}
  - {spec.csi.volumeHandle: null}
  - {spec.csi.nodePublishSecretRef: {name: s}}
  - {spec.nfs: {server: s, path: /}}
  - {spec.local: {path: /disk}, spec.csi: null, at: spec.nodeAffinity}
  - {spec.nodeAffinity: {}}
refusedUpdates:
  - {spec.csi.volumeHandle: b}
allowedUpdates:
  - {spec.capacity.storage: 2Gi, spec.csi.controllerExpandSecretRef: {name: s, namespace: shop}}
---
object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: disk.example.com}
refused:
  - {provisioner: null}
  - {provisioner: a/b/c}
  - {reclaimPolicy: Recycle}
  - {volumeBindingMode: Lazy}
  - {allowedTopologies: [{matchLabelExpressions: [{key: zone}]}]}
allowed:
  - {provisioner: Example.com/NFS}
refusedUpdates:
  - {parameters.type: ssd}
  - {reclaimPolicy: Retain}
allowedUpdates:
  - {allowVolumeExpansion: true}
