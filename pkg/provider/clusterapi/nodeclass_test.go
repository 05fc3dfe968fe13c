package clusterapi_test

import (
	"testing"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"

	"github.com/slipway-sh/slipway/pkg/apis/v1alpha1"
	"github.com/slipway-sh/slipway/test/fakes/capi"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

type classSpec = v1alpha1.ClusterAPINodeClassSpec

func editing(change func(*classSpec)) func(*rig) {
	return func(r *rig) { r.edit(change) }
}

func patching(kind, name, content string) func(*rig) {
	return func(r *rig) { r.patch(kind, name, content) }
}

func labelling(key, value string) func(*rig) {
	return editing(func(s *classSpec) { s.InstanceTypes[0].Labels = map[string]string{key: value} })
}

// register runs the provider's controllers.
func (r *rig) register() {
	mgr := testenv.NewManager(r.t, cluster.Config)
	expect.NoError(r.t, r.Register(r.t.Context(), mgr))
	testenv.StartManager(r.t, mgr)
}

func (r *rig) awaitReady(reason string) status.Condition {
	r.t.Helper()
	return testenv.Condition(testenv.AwaitReason(r.t, &cluster, r.class, status.ConditionReady, reason), status.ConditionReady)
}

func TestReadyNamesWhatIsMissing(t *testing.T) {
	const invalid = v1alpha1.ReasonInvalidInstanceType
	for _, tc := range []struct {
		name         string
		spoil        func(*rig)
		reason, text string
	}{
		{"no Cluster", func(r *rig) { r.drop("Cluster", "prod") }, v1alpha1.ReasonClusterNotFound, "/prod does not exist"},
		{"a paused Cluster", patching("Cluster", "prod", `{"spec": {"paused": true}}`), v1alpha1.ReasonClusterInactive, "/prod is paused"},
		{"a Cluster on its way out", func(r *rig) {
			r.patch("Cluster", "prod", `{"metadata": {"finalizers": ["example.com/hold"]}}`)
			expect.NoError(r.t, cluster.Client.Delete(r.t.Context(), r.there.Object("Cluster", "prod")))
		}, v1alpha1.ReasonClusterInactive, "/prod is being deleted"},
		{"no bootstrap template", editing(func(s *classSpec) { s.BootstrapTemplate.Name = "typo" }), v1alpha1.ReasonTemplateNotFound, "/typo does not exist"},
		{"a provider that is not installed", editing(func(s *classSpec) { s.InstanceTypes[0].InfrastructureTemplate.Kind = "OtherMachineTemplate" }),
			v1alpha1.ReasonTemplateNotFound, "serves no such kind in infrastructure.cluster.x-k8s.io/v1beta2"},
		{"a version that is not served", editing(func(s *classSpec) { s.BootstrapTemplate.APIVersion = "bootstrap.cluster.x-k8s.io/v9" }),
			v1alpha1.ReasonTemplateNotFound, "serves no such kind in bootstrap.cluster.x-k8s.io/v9"},
		{"no capacity", editing(func(s *classSpec) { s.InstanceTypes[0].Capacity = amounts("cpu", "1") }),
			invalid, "instance type large has no memory in its capacity, nor in the status.capacity of FleetMachineTemplate large"},
		{"an overhead that takes all", editing(func(s *classSpec) { s.InstanceTypes[1].Overhead = amounts("cpu", "2") }), invalid, "has 2 of cpu, and its overhead leaves none"},
		{"a negative amount", editing(func(s *classSpec) { s.InstanceTypes[1].Capacity = amounts("example.com/gpu", "-1") }), invalid, "negative amount of example.com/gpu"},
		{"an unknown zone", editing(func(s *classSpec) { s.InstanceTypes[1].Zones = []string{"a", "c"} }), invalid, "the zones [c], and the Cluster's failure domains are [a b]"},
		{"a malformed label", labelling("rack", "7 b"), invalid, "rack=7 b"},
		{"a label that is the launch's", labelling(corev1.LabelHostname, "a"), invalid, "which the launch sets"},
		{"a zone label beside zones", editing(func(s *classSpec) { s.InstanceTypes[1].Labels = map[string]string{corev1.LabelTopologyZone: "a"} }),
			invalid, "small has the label topology.kubernetes.io/zone, which the launch sets"},
		{"an unknown capacity type", labelling(v1.CapacityTypeLabelKey, "cheap"), invalid, "must be on-demand or spot"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			tc.spoil(r)
			r.register()
			expect.Contains(t, r.awaitReady(tc.reason).Message, tc.text)
			_, err := r.instanceTypes()
			expect.ErrorHas(t, err, tc.text)
		})
	}
}

func TestReadyNamesAllThatIsMissingUntilItIsThere(t *testing.T) {
	r := newRig(t)
	r.drop("Cluster", "prod")
	r.drop("FleetMachineTemplate", "large")
	r.register()
	expect.Equal(t, "message", r.awaitReady(v1alpha1.ReasonClusterNotFound).Message,
		"Cluster "+r.there.Name+"/prod does not exist; FleetMachineTemplate "+r.there.Name+"/large does not exist")

	r.there.Add(t, "Cluster", "prod", `{"spec": {"paused": false}}`)
	r.there.Add(t, "FleetMachineTemplate", "large", `{}`)
	r.expire()
	r.awaitReady(status.ConditionReady)
	small := testenv.Current(t, &cluster, r.class).Status.InstanceTypes[1]
	instance := r.launch(r.claim())
	expect.Equal(t, "the type's status", small, v1alpha1.ClusterAPIInstanceTypeStatus{
		Name: "small", Allocatable: instance.Status.Allocatable, TemplateHash: instance.Annotations[v1alpha1.TemplateHashAnnotation],
	})
}

func TestAMalformedClassIsRefusedByField(t *testing.T) {
	for field, spoil := range map[string]func(*classSpec){
		"spec.clusterName":                  func(s *classSpec) { s.ClusterName = "" },
		"spec.version":                      func(s *classSpec) { s.Version = "1.34" },
		"spec.bootstrapTemplate.kind":       func(s *classSpec) { s.BootstrapTemplate.Kind = "KubeadmConfig" },
		"spec.bootstrapTemplate.apiVersion": func(s *classSpec) { s.BootstrapTemplate.APIVersion = "bootstrap.cluster.x-k8s.io" },
		"spec.instanceTypes:":               func(s *classSpec) { s.InstanceTypes = nil },
		"spec.instanceTypes[1]: Duplicate":  func(s *classSpec) { s.InstanceTypes[1].Name = "large" },
		"spec.instanceTypes[0].price":       func(s *classSpec) { s.InstanceTypes[0].Price = new(-1.0) },
		"spec.instanceTypes[0].zones[0]":    func(s *classSpec) { s.InstanceTypes[0].Zones = []string{"rack 7"} },
	} {
		class := newClass()
		spoil(&class.Spec)
		expect.ErrorHas(t, cluster.Client.Create(t.Context(), class), field)
	}
}

func TestTheClassOverrulesTheTemplatesStatus(t *testing.T) {
	r := newRig(t)
	r.patch("FleetMachineTemplate", "small", `{"status": {"capacity": {"example.com/gpu": 1}, "nodeInfo": {"architecture": "arm64", "operatingSystem": "windows"}}}`)
	r.edit(func(s *classSpec) {
		small := &s.InstanceTypes[1]
		small.Capacity, small.Overhead = amounts("cpu", "3", "pods", "30"), amounts("memory", "1Gi")
		small.Labels = map[string]string{corev1.LabelOSStable: "linux", v1.CapacityTypeLabelKey: v1.CapacityTypeSpot, "example.com/disk": "ssd"}
	})
	small := lo.Must(r.instanceTypes())[1]
	expect.Equal(t, "allocatable", small.Allocatable(), amounts("cpu", "3", "memory", "3Gi", "pods", "30", "example.com/gpu", "1"))
	expect.Equal(t, "price in thousandths", int(small.Offerings[0].Price*1000+0.5), 3*30+4*4)
	expect.Equal(t, "labels", r.launch(r.claim(corev1.LabelTopologyZone, "a")).Labels, map[string]string{
		corev1.LabelInstanceTypeStable: "small", corev1.LabelTopologyZone: "a", corev1.LabelArchStable: "arm64", corev1.LabelOSStable: "linux",
		v1.CapacityTypeLabelKey: v1.CapacityTypeSpot, "example.com/disk": "ssd",
	})
}

func TestAZoneLabelIsNoFailureDomain(t *testing.T) {
	r := newRig(t)
	labelling(corev1.LabelTopologyZone, "basement")(r)
	instance := r.launch(r.claim(corev1.LabelTopologyZone, "basement"))
	expect.Equal(t, "the zone of the offering and of the node, and the failure domain", []string{
		lo.Must(r.instanceTypes())[0].Offerings[0].Zone(), instance.Labels[corev1.LabelTopologyZone], capi.Field(r.there.Get(t, "Machine", instance.Name), "spec.failureDomain"),
	}, []string{"basement", "basement", "null"})
}

func TestDrift(t *testing.T) {
	const drifted, moreDisks = "NodeClassDrifted", `{"spec": {"template": {"spec": {"disks": 2}}}}`
	for _, tc := range []struct {
		name   string
		change func(*rig)
		want   cloudprovider.DriftReason
	}{
		{"an edited infrastructure template drifts", patching("FleetMachineTemplate", "small", moreDisks), drifted},
		{"an edited bootstrap template drifts", patching("KubeadmConfigTemplate", "slipway-workers", `{"spec": {"template": {"spec": {"preKubeadmCommands": ["false"]}}}}`), drifted},
		{"another template drifts", editing(func(s *classSpec) {
			s.InstanceTypes[1].InfrastructureTemplate, s.InstanceTypes[1].Capacity = s.InstanceTypes[0].InfrastructureTemplate, s.InstanceTypes[0].Capacity
		}), drifted},
		{"another version drifts", editing(func(s *classSpec) { s.Version = "v1.35.0" }), drifted},
		{"a retired type drifts", editing(func(s *classSpec) { s.InstanceTypes = s.InstanceTypes[:1] }), drifted},
		{"another type's template does not", patching("FleetMachineTemplate", "large", moreDisks), ""},
		{"the template's own labels and status do not", patching("FleetMachineTemplate", "small", `{"metadata": {"labels": {"a": "b"}}, "status": {"capacity": {"cpu": "3"}}}`), ""},
		{"a price and the version's spelling do not", editing(func(s *classSpec) { s.InstanceTypes[1].Price, s.Version = new(9.0), "v1.34.3" }), ""},
		{"a missing template does not", func(r *rig) { r.drop("FleetMachineTemplate", "small") }, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			r := newRig(t)
			instance := r.launch(r.claim())
			instance.Spec.NodeClassRef = r.classRef()
			tc.change(r)
			reason, err := r.IsDrifted(t.Context(), instance)
			expect.NoError(t, err)
			expect.Equal(t, "reason", reason, tc.want)
		})
	}
}

// Claims and Machines store these. A release that reads them otherwise replaces every node.
func TestTheStoredFormsNeverChange(t *testing.T) {
	r := newRig(t)
	claim := r.claim(corev1.LabelTopologyZone, "a")
	claim.UID = "1"
	r.start(claim)
	expect.Equal(t, "the Machine's annotation", r.there.Get(t, "Machine", claim.Name).GetAnnotations()["slipway.sh/launch"], `{"claimUID":"1",`+
		`"bootstrapTemplate":{"apiVersion":"bootstrap.cluster.x-k8s.io/v1beta2","kind":"KubeadmConfigTemplate","name":"slipway-workers"},`+
		`"infrastructureTemplate":{"apiVersion":"infrastructure.cluster.x-k8s.io/v1beta2","kind":"FleetMachineTemplate","name":"small"},`+
		`"templateHash":"c0b12de01dc1135dfeaf8c91ae3e8095",`+
		`"labels":{"karpenter.sh/capacity-type":"on-demand","kubernetes.io/arch":"amd64","kubernetes.io/os":"linux",`+
		`"node.kubernetes.io/instance-type":"small","topology.kubernetes.io/zone":"a"},`+
		`"capacity":{"cpu":"2","memory":"4Gi","pods":"110"},"allocatable":{"cpu":"2","memory":"3689Mi","pods":"110"}}`)
}
