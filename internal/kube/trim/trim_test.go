package trim_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"testing"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/slipway-sh/slipway/internal/kube/trim"
	"github.com/slipway-sh/slipway/test/framework/expect"
)

func TestAPodKeepsWhatSchedulingAndDrainsRead(t *testing.T) {
	cpu := func(amount string) corev1.ResourceList { return corev1.ResourceList{"cpu": resource.MustParse(amount)} }
	pod := &corev1.Pod{
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: cpu("1"), Limits: cpu("2")}}},
			Volumes: []corev1.Volume{
				{Name: "settings", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}},
				{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{}}},
				{Name: "scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
			},
		},
		// The container is being resized.
		Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{AllocatedResources: cpu("1"), Resources: &corev1.ResourceRequirements{Requests: cpu("500m")}}}},
	}
	want := pod.DeepCopy()
	want.Spec.Volumes = want.Spec.Volumes[1:]
	lo.Must(trim.Object(pod))
	expect.Equal(t, "the pod", pod, want)
	address := func(list corev1.ResourceList) uintptr { return reflect.ValueOf(list).Pointer() }
	expect.Equal(t, "the map of the allocated resources", address(pod.Status.ContainerStatuses[0].AllocatedResources), address(pod.Spec.Containers[0].Resources.Requests))
}

func TestAnInformerHoldsOnePageWhole(t *testing.T) {
	const nodes = 1200
	for _, tc := range []struct {
		name      string
		expires   bool
		mostWhole int
	}{
		{name: "each page is trimmed before the next is read", mostWhole: 500},
		{name: "a list that expires halfway is read again, and loses nothing", expires: true, mostWhole: nodes},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var served []*corev1.Node
			mostWhole := 0
			informer := trim.NewInformer(&cache.ListWatch{
				ListWithContextFunc: func(_ context.Context, options metav1.ListOptions) (runtime.Object, error) {
					if tc.expires && options.Continue != "" {
						return nil, apierrors.NewResourceExpired("the continue token is too old")
					}
					page := pageOf(nodes, options)
					served = append(served, lo.ToSlicePtr(page.Items)...)
					mostWhole = max(mostWhole, lo.CountBy(served, func(n *corev1.Node) bool { return len(n.Status.Images) > 0 }))
					return page, nil
				},
				WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
					return watch.NewFake(), lo.Ternary(options.SendInitialEvents == nil, nil, errors.New("this server cannot stream a list"))
				},
			}, &corev1.Node{}, 0, nil)
			go informer.RunWithContext(t.Context())
			cache.WaitForCacheSync(t.Context().Done(), informer.HasSynced)
			expect.Equal(t, "cached nodes, and the most that were whole at once", []int{len(informer.GetStore().List()), mostWhole}, []int{nodes, tc.mostWhole})
		})
	}
}

// pageOf ignores the limit at resourceVersion 0, as an API server does.
func pageOf(nodes int, options metav1.ListOptions) *corev1.NodeList {
	first, _ := strconv.Atoi(options.Continue)
	page, end := &corev1.NodeList{}, nodes
	if limit := int(options.Limit); limit > 0 && options.ResourceVersion != "0" && first+limit < nodes {
		end, page.Continue = first+limit, fmt.Sprint(first+limit)
	}
	for i := first; i < end; i++ {
		page.Items = append(page.Items, corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i)}, Status: corev1.NodeStatus{Images: []corev1.ContainerImage{{}}}})
	}
	return page
}
