# This etcd is older than the endpoints that kubeadm probes.
spec:
  containers:
    - {name: etcd, livenessProbe: null, readinessProbe: null, startupProbe: null}
