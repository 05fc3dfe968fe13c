# Four Slurm workers. You run slurmctld and slurmrestd yourself, in the namespace slurm.
# docs/nodesets.md says how to configure them.
apiVersion: slipway.sh/v1alpha1
kind: NodeSet
metadata:
  name: cpu
  namespace: slurm
spec:
  replicas: 4
  selector:
    matchLabels: {app: slurmd-cpu}
  slurm:
    url: http://slurmrestd.slurm:6820
    tokenSecret: {name: slurm-token}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 1}
  template:
    metadata:
      labels: {app: slurmd-cpu}
    spec:
      containers:
        - name: slurmd
          image: registry.example.com/team/slurmd:24.11
          # -Z registers the pod with Slurm as a dynamic node, named after the pod's hostname.
          command: [slurmd, -D, -Z, --conf, Feature=cpu]
          securityContext: {runAsUser: 0}
          readinessProbe:
            tcpSocket: {port: 6818}
          volumeMounts:
            - {name: config, mountPath: /etc/slurm, readOnly: true}
      volumes:
        - name: config
          # The Secret contains slurm.conf and slurm.key.
          secret: {secretName: slurm-config, defaultMode: 0600}
