# The replicas note here which writes are in flight, so that of two duplicates only one gets in.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "crdgate.metadata" (list . "-claims") | nindent 2 }}
