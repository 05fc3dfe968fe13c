#!/usr/bin/env bash
# PID 1 of a machine. It starts in the machine's folder, in namespaces of its own,
# with the kubelet's flags as arguments. machine.go sets the variables.
set -euo pipefail

# This is the signal that asks systemd for a reboot.
trap 'exit $REBOOT_EXIT_CODE' 39

mount --make-rprivate /
hostname "$NAME"
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while IFS=: read -r _ hierarchy _; do
  [ -n "$hierarchy" ] || continue
  dir=/sys/fs/cgroup/${hierarchy#name=}
  mkdir "$dir"
  mount -t cgroup -o "${hierarchy/name=/none,name=}" cgroup "$dir"
done </proc/self/cgroup

mount -t tmpfs tmpfs /run
mkdir -p lib log cni
mount --bind lib /var/lib
mount --bind log /var/log

# The kubelet insists on these. They are the whole host's, so it is shown files in their place.
stand_in() {
  echo "$2" >"sysctl-${1//\//.}"
  mount --bind "sysctl-${1//\//.}" "/proc/sys/$1"
}
stand_in vm/overcommit_memory 1
stand_in vm/panic_on_oom 0
stand_in kernel/panic 10
stand_in kernel/panic_on_oops 1
stand_in kernel/keys/root_maxkeys 1000000
stand_in kernel/keys/root_maxbytes 25000000
# A pod has a /proc of its own, so it can see this boot ID only in /run.
mkdir /run/machine
cat /proc/sys/kernel/random/uuid >/run/machine/boot_id
stand_in kernel/random/boot_id "$(cat /run/machine/boot_id)"
mount --make-rshared /

ip link set lo up
ip address add "$ADDRESS/24" dev eth0
ip link set eth0 up
ip route add "$SERVICE_IP/32" via "$GATEWAY_IP"

$NO_CNI || cat >cni/10.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$POD_SUBNET"}]], "routes": [{"dst": "$SERVICE_IP/32"}]}
}]}
END

cat >containerd.toml <<END
version = 2
disabled_plugins = [
  "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper", "io.containerd.snapshotter.v1.zfs",
]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$SANDBOX_IMAGE"
# Lowering a score needs CAP_SYS_RESOURCE, which a container that runs the tests may lack.
restrict_oom_score_adj = true
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "$E2E_CNI"
conf_dir = "$PWD/cni"
END

if [ -n "$NRI_PLUGINS" ]; then
  PATH=$E2E_CONTAINERD:$PATH
  cat >>containerd.toml <<END
[plugins."io.containerd.nri.v1.nri"]
disable = false
plugin_path = "$NRI_PLUGINS"
END
fi

cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $ADDRESS
healthzPort: 0
authentication: {x509: {clientCAFile: "$CLIENT_CA"}}
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volumeplugins
# An image that was collected could not be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 50Mi}
END

containerd --config containerd.toml >containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do
  kill -0 $! || { cat containerd.log; exit 1; }
  sleep 0.05
done
IFS=: read -ra images <<<"$IMAGES"
for image in "${images[@]}"; do
  ctr --namespace k8s.io images import "$image"
done

# A kubelet exits if a part of it is slow to start, and counts on systemd to start it again.
run_kubelet() {
  for _ in 1 2 3; do
    kubelet --config kubelet.yaml --kubeconfig kubeconfig --hostname-override "$NAME" --node-ip "$ADDRESS" "$@" || true
  done
  # The cause comes before a long dump of goroutines.
  grep -E '^(F[0-9]{4} |panic: |fatal error: )' console.log | tail -3
}
run_kubelet "$@" &
# The machine dies with either.
wait -n
