// Package fleet is a simulated fleet of machines behind the remote protocol.
// It is also the protocol's reference service.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-sh/slipway/internal/provider/remoteapi"
)

// Machine is what a launched instance boots with.
type Machine struct {
	Name       string
	ProviderID string
	Type       remoteapi.InstanceType
	Taints     []corev1.Taint
	// Reboots has a value while a reboot is due.
	Reboots <-chan struct{}
}

// Options describe a fleet. The zero value is one whose machines do nothing.
type Options struct {
	// Boot is a machine's life. Its context ends when the instance is deleted,
	// and the instance is gone once it returns.
	Boot func(context.Context, Machine)
	// Token, if set, must come with every request.
	Token string
	// PageSize is the most items in one page of a list. The default is 100.
	PageSize int
	// Limit is the most instances at a time. The default is 1,000.
	Limit int
	// ReuseProviderIDs gives each machine the lowest free host number as its providerID, as a rack of physical hosts would.
	ReuseProviderIDs bool
	// Rebootable serves the protocol's optional reboot.
	Rebootable bool
}

// Fleet keeps instances, and serves them as an http.Handler.
type Fleet struct {
	options Options
	running sync.WaitGroup

	mu          sync.Mutex
	instances   map[types.UID]*instance
	launches    int
	rebootKeys  map[string]bool
	holding     bool
	heldClasses map[string]bool
}

type instance struct {
	remoteapi.Instance
	request  remoteapi.CreateRequest
	powerOff context.CancelFunc
	// stopped says that the instance stays when its machine stops.
	stopped bool
	reboots chan struct{}
}

// New returns a fleet with no instances.
func New(options Options) *Fleet {
	options.PageSize = cmp.Or(options.PageSize, 100)
	options.Limit = cmp.Or(options.Limit, 1000)
	if options.Boot == nil {
		options.Boot = func(ctx context.Context, _ Machine) { <-ctx.Done() }
	}
	return &Fleet{options: options, instances: map[types.UID]*instance{}, heldClasses: map[string]bool{}, rebootKeys: map[string]bool{}}
}

// InstanceTypes returns what every fleet offers.
func InstanceTypes() []remoteapi.InstanceType {
	shape := func(name, cpu, memory string, price float64) remoteapi.InstanceType {
		return remoteapi.InstanceType{
			Name: name,
			Capacity: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse(cpu),
				corev1.ResourceMemory: resource.MustParse(memory),
				corev1.ResourcePods:   resource.MustParse("110"),
			},
			Overhead: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")},
			Offerings: []remoteapi.Offering{
				{Zone: "rack-1", CapacityType: "on-demand", Price: &price},
				{Zone: "rack-2", CapacityType: "on-demand", Price: new(price * 1.1)},
			},
		}
	}
	return []remoteapi.InstanceType{shape("small", "2", "4Gi", 0.06), shape("medium", "4", "8Gi", 0.10)}
}

// Instances returns every instance that is not gone, in the order of their claims' UIDs.
func (f *Fleet) Instances() []remoteapi.Instance {
	f.mu.Lock()
	defer f.mu.Unlock()
	all := []remoteapi.Instance{}
	for _, uid := range slices.Sorted(maps.Keys(f.instances)) {
		all = append(all, f.instances[uid].Instance)
	}
	return all
}

// Add records an instance that is running already, and has no machine behind it.
func (f *Fleet) Add(running remoteapi.Instance) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.instances[running.ClaimUID] = &instance{Instance: running, powerOff: func() {}, stopped: true}
}

// Launches returns how many machines were ever booted.
func (f *Fleet) Launches() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.launches
}

// Reboots returns how many reboots were ever started.
func (f *Fleet) Reboots() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.rebootKeys)
}

// Hold keeps new launches pending. Hold(false) boots those that wait.
func (f *Fleet) Hold(holding bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.holding = holding
	for _, i := range f.instances {
		f.boot(i)
	}
}

// HoldClass is Hold for the launches of one RemoteNodeClass.
func (f *Fleet) HoldClass(class string, holding bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.heldClasses[class] = holding
	for _, i := range f.instances {
		f.boot(i)
	}
}

// Kill ends a machine although nobody has asked for that.
func (f *Fleet) Kill(providerID string) {
	f.delete(func(i remoteapi.Instance) bool { return i.ProviderID == providerID })
}

// Stop cuts a machine's power, and keeps its instance. The service says that it is powered off only if reported is set.
func (f *Fleet) Stop(providerID string, reported bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, i := range f.instances {
		if i.ProviderID == providerID {
			i.stopped, i.PoweredOff = true, reported
			i.powerOff()
		}
	}
}

// Close powers every machine off, and waits for that.
func (f *Fleet) Close() {
	f.Hold(true)
	for _, i := range f.Instances() {
		f.delete(byClaim(i.ClaimUID))
	}
	f.running.Wait()
}

// create returns the claim's instance, or false if it has none and the fleet is full.
func (f *Fleet) create(request remoteapi.CreateRequest) (remoteapi.Instance, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if existing, ok := f.instances[request.ClaimUID]; ok {
		return existing.Instance, true
	}
	if len(f.instances) >= f.options.Limit {
		return remoteapi.Instance{}, false
	}
	created := &instance{request: request, reboots: make(chan struct{}, 1), Instance: remoteapi.Instance{
		ClaimUID: request.ClaimUID, ClaimName: request.ClaimName, ClusterID: request.ClusterID,
		ParametersHash: request.ParametersHash, State: remoteapi.StatePending, Rebootable: f.options.Rebootable,
	}}
	f.instances[request.ClaimUID] = created
	f.boot(created)
	return created.Instance, true
}

// boot starts a pending instance, unless launches are held. The caller holds the lock.
func (f *Fleet) boot(i *instance) {
	if f.holding || f.heldClasses[i.request.NodeClass] || i.State != remoteapi.StatePending {
		return
	}
	f.launches++
	i.State, i.Placement, i.ImageID = remoteapi.StateRunning, i.request.Candidates[0], i.request.Parameters["image"]
	i.ProviderID = f.providerID(i)
	shape, _ := instanceType(i.Placement.InstanceType)
	machine := Machine{Name: i.ClaimName, ProviderID: i.ProviderID, Type: shape, Taints: i.request.Taints, Reboots: i.reboots}

	ctx, powerOff := context.WithCancel(context.Background())
	i.powerOff = powerOff
	f.running.Go(func() {
		f.options.Boot(ctx, machine)
		f.mu.Lock()
		defer f.mu.Unlock()
		if !i.stopped {
			delete(f.instances, i.ClaimUID)
		}
	})
}

func (f *Fleet) providerID(booting *instance) string {
	if !f.options.ReuseProviderIDs {
		return fmt.Sprintf("fleet://%s/%s", booting.Placement.Zone, booting.ClaimUID)
	}
	taken := slices.Collect(maps.Values(f.instances))
	for host := 1; ; host++ {
		id := fmt.Sprint("fleet://host-", host)
		if !slices.ContainsFunc(taken, func(i *instance) bool { return i.ProviderID == id }) {
			return id
		}
	}
}

// delete begins the end of the matching instance, and reports whether there is one.
func (f *Fleet) delete(matches func(remoteapi.Instance) bool) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for uid, i := range f.instances {
		if !matches(i.Instance) {
			continue
		}
		if i.State == remoteapi.StatePending || i.stopped {
			delete(f.instances, uid)
		} else {
			i.State = remoteapi.StateTerminating
			i.powerOff()
		}
		return true
	}
	return false
}

// reboot reboots the matching instance, unless the key has been used. It reports whether there is such an instance.
func (f *Fleet) reboot(matches func(remoteapi.Instance) bool, key string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, i := range f.instances {
		if !matches(i.Instance) {
			continue
		}
		if !f.rebootKeys[key] && len(i.reboots) == 0 {
			i.reboots <- struct{}{}
		}
		f.rebootKeys[key] = true
		return true
	}
	return false
}

func byClaim(uid types.UID) func(remoteapi.Instance) bool {
	return func(i remoteapi.Instance) bool { return i.ClaimUID == uid }
}

func instanceType(name string) (remoteapi.InstanceType, bool) {
	for _, t := range InstanceTypes() {
		if t.Name == name {
			return t, true
		}
	}
	return remoteapi.InstanceType{}, false
}
