apiVersion: v1
kind: Pod
metadata:
  name: mailer
spec:
  containers:
    - name: mailer
      image: mailer:2.1
      resources: {limits: {memory: 1GB}}
