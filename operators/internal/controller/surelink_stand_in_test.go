package controller

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	surelinkv1 "ixward/proto/go/surelink/v1"
)

// The tunnel refuses this one as a peer and as a relay.
const stranger = 64511

// tunnel keeps the links that it is given. The kind suite has the real one.
type tunnel struct {
	surelinkv1.UnimplementedLinkServiceServer
	sync.Mutex
	status   surelinkv1.Status
	down     bool
	removals int
}

func (t *tunnel) with(change func()) {
	t.Lock()
	defer t.Unlock()
	change()
}

func (t *tunnel) links() (links []*surelinkv1.Link) {
	t.with(func() { links = proto.CloneOf(&t.status).GetLinks() })
	return links
}

func (t *tunnel) GetStatus(context.Context, *surelinkv1.GetStatusRequest) (*surelinkv1.GetStatusResponse, error) {
	t.Lock()
	defer t.Unlock()
	if t.down {
		return nil, status.Error(codes.Unavailable, "stopping")
	}
	return &surelinkv1.GetStatusResponse{Status: proto.CloneOf(&t.status)}, nil
}

func (t *tunnel) SetLink(_ context.Context, request *surelinkv1.SetLinkRequest) (*surelinkv1.SetLinkResponse, error) {
	t.Lock()
	defer t.Unlock()
	spec := request.GetSpec()
	if spec.GetPeerAsn() == stranger || slices.ContainsFunc(spec.GetVia(), func(r *surelinkv1.Relay) bool { return r.GetAsn() == stranger }) {
		return nil, status.Error(codes.FailedPrecondition, "AS64511 is not a member")
	}
	name := fmt.Sprint("AS", spec.GetPeerAsn())
	at := slices.IndexFunc(t.status.Links, func(link *surelinkv1.Link) bool { return link.GetName() == name })
	if at < 0 {
		at = len(t.status.Links)
		t.status.Links = append(t.status.Links, &surelinkv1.Link{Name: name, State: surelinkv1.LinkState_LINK_STATE_WAITING, Reason: "no consent"})
	}
	if t.status.Links[at].Spec = spec; request.GetRelease() {
		t.status.Links[at].WithheldCount = 0
	}
	return &surelinkv1.SetLinkResponse{}, nil
}

func (t *tunnel) RemoveLink(_ context.Context, request *surelinkv1.RemoveLinkRequest) (*surelinkv1.RemoveLinkResponse, error) {
	t.Lock()
	defer t.Unlock()
	t.removals++
	t.status.Links = slices.DeleteFunc(t.status.Links, func(link *surelinkv1.Link) bool { return link.GetName() == request.GetName() })
	return &surelinkv1.RemoveLinkResponse{}, nil
}

// member is a release of the member's chart whose operator runs, with the chart's Role and configuration.
type member struct {
	*domain
	tunnel      *tunnel
	objects     charttest.Objects
	config      MemberConfig
	credentials *rest.Config
}

func startMember(d *domain) *member {
	const name = "test-surelink"
	m := &member{domain: d, tunnel: &tunnel{}, objects: charttest.Example("member-packets").Render(d.T, d.namespace)}
	d.grant(m.objects, name)
	// t.TempDir may be too long for a socket's path.
	folder, err := os.MkdirTemp("", "tunnel")
	require.NoError(d, err)
	d.Cleanup(func() { require.NoError(d, os.RemoveAll(folder)) })
	charttest.Mount(d.T, folder, charttest.Get[corev1.ConfigMap](d.T, m.objects, "ConfigMap", name).Data)
	m.config, err = LoadMemberConfig(filepath.Join(folder, "operator.yaml"))
	require.NoError(d, err)
	m.config.Monitoring, m.config.Socket, m.credentials = "127.0.0.1:0", filepath.Join(folder, "socket"), d.cluster.As(d.T, d.namespace, name)

	listener, err := net.Listen("unix", m.config.Socket)
	require.NoError(d, err)
	server := grpc.NewServer()
	surelinkv1.RegisterLinkServiceServer(server, m.tunnel)
	go func() { _ = server.Serve(listener) }()
	d.Cleanup(server.Stop)
	d.background(func(ctx context.Context) error { return RunMember(ctx, m.credentials, m.config) })
	return m
}

func (d *domain) createLink(name, release string, peer int64) *v1alpha1.Surelink {
	link := &v1alpha1.Surelink{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.SurelinkSpec{Release: release, Peer: v1alpha1.Member{ASN: peer}}}
	d.create(link)
	return link
}
