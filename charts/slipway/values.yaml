# docs/values.md describes each value.

# Where machines come from: none, clusterapi, remote or kwok. With a provider, Slipway
# must be the cluster's only Karpenter.
provider: none

# No image is published. Build and push your own with "make images REGISTRY=...".
image:
  registry: localhost
  # If empty, the tag is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

logLevel: info

# Replaces the start of every object's name. Set it only at the first install.
fullnameOverride: ""
# For every object and pod.
commonLabels: {}
commonAnnotations: {}

# An uninstall, rollback or upgrade that would abandon machines, nodes or pods is refused.
removalGuard:
  # Lets this upgrade go ahead regardless.
  force: false

crds:
  # The chart installs and upgrades Slipway's CRDs.
  slipway: true
  # With a provider, the controller installs the Karpenter CRDs that the cluster lacks.
  # With "chart", the chart installs and upgrades them instead, which suits a GitOps tool.
  karpenter: true

clusterapi:
  # The namespace in the management cluster that contains your Cluster and its templates.
  namespace: ""
  # A Secret in the release's namespace that holds a kubeconfig for the management cluster.
  # If the name is empty, this cluster is its own management cluster.
  kubeconfigSecret: {name: "", key: value}
  # The API groups of your templates. If this cluster is its own management cluster, the
  # controller may get and create objects of these groups in clusterapi.namespace.
  providerGroups: [bootstrap.cluster.x-k8s.io, infrastructure.cluster.x-k8s.io]

remote:
  url: ""
  # A Secret in the release's namespace that holds the bearer token for the service.
  tokenSecret: {name: "", key: token}
  # A Secret in the release's namespace that holds the PEM certificate authorities to trust.
  caSecret: {name: "", key: ca.crt}
  allowPlainHTTP: false
  timeout: 30s

# With provider none, the watchdog replaces the stuck nodes of another Karpenter.
watchdog:
  enabled: false

# How long a NodeClaim may take to launch, to register and to initialize before it is deleted.
timeouts:
  # If empty, the timeout is 5m, or 30m with provider clusterapi.
  launch: ""
  registration: 15m
  # 0s turns the initialization deadline off.
  initialization: 30m
  # How long a machine that has no NodeClaim must run no workload before it is terminated.
  orphanGrace: 10m

# Initialize a Node only when it has as many of each device as its NodeClaim requests.
strictResources: false

karpenter:
  # Turns on dynamic resource allocation.
  dra: false
  # Karpenter's feature gates, for example {NodeOverlay: true}.
  featureGates: {}

# A ReadinessGate keeps a taint on a Node until its probes pass. The agents run the probes and
# remove the taint. The controller puts the taint back, for example after a reboot.
readiness:
  enabled: true
  # The maximum number of Nodes that may have a restored taint at one time: a number or a percentage.
  limit: 10%
  dryRun: false
  agentGrace: 30s
  holdPods:
    # Lets gates with spec.holdPods make bound pods wait after a reboot. A DaemonSet then installs an NRI plugin, which the
    # container runtime runs as root, and the agents may read all pods.
    enabled: false
    # The host directory from which the runtime starts NRI plugins. It must be writable.
    pluginDirectory: /opt/nri/plugins

# A NodeMaintenance cordons and drains a node. Deleting it returns the node to service.
maintenance:
  enabled: true
  # The maximum number of nodes that may be unavailable, for any reason: a number or a percentage.
  limit: 10%
  # Further limits for each group of Nodes that share the value of a label.
  # For example, {topology.kubernetes.io/zone: 1} allows one unavailable node in each zone.
  limitPer: {}
  # The Lease that the controller takes for each node under maintenance. To share Leases
  # with medik8s, use {namespace: medik8s-leases, prefix: node-, holder: slipway}.
  lease:
    namespace: node-maintenance
    prefix: ""
    holder: node-maintenance
    createNamespace: true
  # Lets the controller run the PodTemplates in the release's namespace as Jobs, on any node that is drained.
  tasks:
    enabled: false

reboot:
  # Lets each agent reboot its own node for a NodeMaintenance. The agents get hostPID and the capability KILL.
  enabled: false
  # The host directories in which the agents look for a NodeRollout's when.fileExists, such as [/var/run].
  fileDirectories: []

# A NodeSet runs Slurm workers as pods.
nodesets:
  enabled: false
  # The namespaces in which NodeSets run. The controller may create pods and read Secrets there. They must exist.
  namespaces: []
  # Users and service accounts, besides the controller's, that may delete a worker that Slurm has not drained.
  allowPodDeletionBy: []

# A RepairPolicy needs only maintenance.
repair:
  # Lets its steps use medik8s' remediators.
  remediators: false

# Records when and why each node leaves, for kubectl slipway explain.
departures:
  enabled: true

# A FileIntegrity selects nodes. On each of them, a scanner pod checks the host's files with AIDE.
integrity:
  enabled: false

controller:
  image: ""
  replicas: 2
  # The limit holds for 1,000 nodes and 10,000 pods. docs/performance.md has larger fleets.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  priorityClassName: system-cluster-critical
  nodeSelector: {kubernetes.io/os: linux}
  tolerations:
    - {key: CriticalAddonsOnly, operator: Exists}
  # If this is empty and there is a provider, the chart keeps the controller off the nodes that it launches.
  affinity: {}
  topologySpreadConstraints: []
  serviceAccount: {annotations: {}}
  podSecurityContext: {}
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  env: []

agent:
  enabled: true
  image: ""
  # The agent removes this taint from its Node while the socket accepts connections.
  # If socketPath is empty, the agent removes only the taints of ReadinessGates.
  taintKey: readiness.k8s.io/agent-not-ready
  socketPath: ""
  # The only host directories that the agent can see. One of them must contain the socket.
  hostPaths: [/run/slipway]
  # The namespaces in which a ReadinessGate may probe a pod. Every agent may read the pods there. They must exist.
  podNamespaces: []
  # Installs admission policies that let each agent change only its own conditions and the taints of its own Node.
  confined: true
  # The port for the agent's health probes, on the node's loopback address.
  healthPort: 9782
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 128Mi}
  priorityClassName: system-node-critical
  nodeSelector: {kubernetes.io/os: linux}
  affinity: {}
  serviceAccount: {annotations: {}}
  podSecurityContext: {}
  podAnnotations: {}
  podLabels: {}
  extraArgs: []
  env: []

scanner:
  image: ""
  # The only host directories in which a FileIntegrity's rules can match files. They are mounted read-only,
  # except for the pods' volumes in /var/lib/kubelet. A directory that the host lacks is created.
  hostPaths:
    - /boot
    - /etc
    - /opt
    - /root
    - /usr
    - /var/lib/cni/bin
    - /var/lib/kubelet
    - /var/lib/rancher/k3s/agent/etc
    - /var/lib/rancher/k3s/agent/pod-manifests
    - /var/lib/rancher/k3s/data
    - /var/spool/cron
    - /var/usrlocal
  # The host directory in which the scanner stores baselines.
  stateDir: /var/lib/slipway/integrity
  resources:
    requests: {cpu: 10m, memory: 64Mi}
    limits: {memory: 512Mi}
  priorityClassName: ""
  nodeSelector: {kubernetes.io/os: linux}
  serviceAccount: {annotations: {}}
  podSecurityContext: {}
  podAnnotations: {}
  podLabels: {}
  env: []

monitoring:
  metrics:
    # Serve the metrics over TLS, and only to accounts that may get /metrics.
    secure: true
    # A Secret with tls.crt, tls.key and ca.crt. If empty, the certificate is self-signed.
    certSecret: ""
  serviceMonitor:
    enabled: false
    labels: {}
    interval: ""
    scrapeTimeout: ""
    relabelings: []
    metricRelabelings: []
  alerts:
    enabled: false
    labels: {}
    # The names of alerts to leave out.
    disabled: []
    # The address of your own copy of docs/monitoring.md, for each alert's link.
    runbookURL: ""
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}
    folder: ""
