package faults

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/events"

	"github.com/slipway-sh/slipway/pkg/lifecycle"
	"github.com/slipway-sh/slipway/test/framework/expect"
	"github.com/slipway-sh/slipway/test/framework/testenv"
)

// asController, as the first argument, makes the test binary a controller.
const asController = "controller"

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == asController {
		if err := runController(os.Args[2], os.Args[3]); err != nil {
			slog.Error(err.Error())
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func runController(kubeconfig, cloudAddress string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	mgr, err := manager.New(config, manager.Options{
		Logger:         logr.FromSlogHandler(slog.Default().Handler()),
		Metrics:        metricsserver.Options{BindAddress: "0"},
		LeaderElection: true, LeaderElectionID: "faults", LeaderElectionNamespace: "default", LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	connection, err := jsonrpc.Dial("tcp", cloudAddress)
	if err != nil {
		return err
	}
	ctx, recorder := signals.SetupSignalHandler(), events.NewRecorder(mgr.GetEventRecorderFor("faults"))
	if err := lifecycle.NewController(clock.RealClock{}, mgr.GetClient(), cloudClient{rpc: connection}, recorder).Register(ctx, mgr); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

// cloudClient is the controller's provider. The instances are in the test's process, and outlive it.
type cloudClient struct {
	*testenv.Cloud
	rpc *rpc.Client
}

// Reply has the result of any call.
type Reply struct {
	Instance  *v1.NodeClaim
	Instances []*v1.NodeClaim
	NotFound  bool
}

func (c cloudClient) call(ctx context.Context, method string, claim *v1.NodeClaim) (Reply, error) {
	var reply Reply
	select {
	case <-ctx.Done():
		return Reply{}, ctx.Err()
	case done := <-c.rpc.Go("Cloud."+method, claim, &reply, nil).Done:
		if reply.NotFound {
			return reply, cloudprovider.NewNodeClaimNotFoundError(errors.New("no such instance"))
		}
		return reply, done.Error
	}
}

func (c cloudClient) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	reply, err := c.call(ctx, "Create", claim)
	return reply.Instance, err
}

func (c cloudClient) Get(ctx context.Context, providerID string) (*v1.NodeClaim, error) {
	reply, err := c.call(ctx, "Get", &v1.NodeClaim{Status: v1.NodeClaimStatus{ProviderID: providerID}})
	return reply.Instance, err
}

func (c cloudClient) List(ctx context.Context) ([]*v1.NodeClaim, error) {
	reply, err := c.call(ctx, "List", &v1.NodeClaim{})
	return reply.Instances, err
}

func (c cloudClient) Delete(ctx context.Context, claim *v1.NodeClaim) error {
	_, err := c.call(ctx, "Delete", claim)
	return err
}

type cloudServer struct{ cloud *testenv.Cloud }

func (s cloudServer) Create(claim *v1.NodeClaim, reply *Reply) (err error) {
	reply.Instance, err = s.cloud.Create(context.Background(), claim)
	return err
}

func (s cloudServer) Get(claim *v1.NodeClaim, reply *Reply) (err error) {
	reply.Instance, err = s.cloud.Get(context.Background(), claim.Status.ProviderID)
	return reply.take(err)
}

func (s cloudServer) List(_ *v1.NodeClaim, reply *Reply) (err error) {
	reply.Instances, err = s.cloud.List(context.Background())
	return err
}

func (s cloudServer) Delete(claim *v1.NodeClaim, reply *Reply) error {
	return reply.take(s.cloud.Delete(context.Background(), claim))
}

func (r *Reply) take(err error) error {
	r.NotFound = cloudprovider.IsNodeClaimNotFoundError(err)
	return cloudprovider.IgnoreNodeClaimNotFoundError(err)
}

// serve returns the loopback address of the cloud.
func serve(t *testing.T, cloud *testenv.Cloud) string {
	server := rpc.NewServer()
	expect.NoError(t, server.RegisterName("Cloud", cloudServer{cloud}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			go server.ServeCodec(jsonrpc.NewServerCodec(connection))
		}
	}()
	return listener.Addr().String()
}
