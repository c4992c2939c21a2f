package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"ixward/charts/charttest"
	"ixward/operators/api/v1alpha1"
	surelinkv1 "ixward/proto/go/surelink/v1"
)

func (m *member) awaitGone(link *v1alpha1.Surelink) {
	m.Helper()
	charttest.Eventually(m.T, func(t *assert.CollectT) { assert.True(t, apierrors.IsNotFound(m.read(link))) })
}

func keepsALink(d *domain) {
	m := startMember(d)
	link := charttest.Get[v1alpha1.Surelink](d.T, m.objects, "Surelink", "test-as64501")
	d.create(link)
	d.awaitCondition(link, v1alpha1.Established, "Waiting", "dropped: no consent")
	wanted := &surelinkv1.LinkSpec{
		PeerAsn: 64501, PeerPort: "192.0.2.2", Via: []*surelinkv1.Relay{{Asn: 64502}}, Owner: "surelink/" + d.namespace + "/test-as64501",
		Prefixes: []string{"203.0.113.128/25"}, OwnPrefixes: []string{"198.51.100.0/24"},
	}
	assert.True(d, proto.Equal(wanted, m.tunnel.links()[0].GetSpec()), m.tunnel.links())

	m.tunnel.with(func() { m.tunnel.status.Links = nil })
	charttest.Eventually(d.T, func(t *assert.CollectT) { assert.Len(t, m.tunnel.links(), 1, "a link taken down by hand comes back") })
	m.tunnel.with(func() {
		held := m.tunnel.status.Links[0]
		m.tunnel.status.Monitored, held.State, held.WithheldCount = true, surelinkv1.LinkState_LINK_STATE_UP, 2
		held.Paths = []*surelinkv1.Path{path(surelinkv1.Verdict_VERDICT_HEALTHY)}
	})
	d.awaitCondition(link, v1alpha1.Healthy, "AllPaths", "")
	assert.Equal(d, &v1alpha1.Estimate{Value: "0.125%", Lower: "0%", Upper: "10%"}, link.Status.Paths[0].Loss)
	assert.EqualValues(d, 2, link.Status.Withheld)

	require.NoError(d, d.patch(link, `{"metadata": {"annotations": {"ixward.io/release-withheld": "yes"}}}`))
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		require.NoError(t, d.read(link))
		assert.Zero(t, link.Status.Withheld)
		assert.Empty(t, link.Annotations)
	})

	require.NoError(d, d.patch(link, `{"spec": {"relays": [{"asn": 64511}]}}`))
	d.awaitCondition(link, v1alpha1.Reconciled, "Refused", "AS64511 is not a member")
	assert.Equal(d, "1/1", link.Status.HealthyPaths, "the link goes on as it was")
	d.awaitCondition(d.createLink("stranger", "test", stranger), v1alpha1.Established, "NoLink", "in clear")

	m.tunnel.with(func() { m.tunnel.down = true })
	require.NoError(d, d.cluster.Delete(d.Context(), link))
	d.awaitCondition(link, v1alpha1.Reconciled, "TunnelDown", "stopping")
	assert.Empty(d, link.Status.Paths)
	m.tunnel.with(func() { m.tunnel.down = false })
	m.awaitGone(link)
	assert.Empty(d, m.tunnel.links())
}

func handsALinkOver(d *domain) {
	m := startMember(d)
	old := d.createLink("old", "test", 64501)
	d.awaitCondition(old, v1alpha1.Reconciled, "Applied", "")
	for _, name := range []string{"mistake", "new"} {
		duplicate := d.createLink(name, "test", 64501)
		d.awaitCondition(duplicate, v1alpha1.Reconciled, "Duplicate", "the Surelink old has the link")
		gone := map[string]*v1alpha1.Surelink{"mistake": duplicate, "new": old}[name]
		require.NoError(d, d.cluster.Delete(d.Context(), gone))
		m.awaitGone(gone)
	}
	charttest.Eventually(d.T, func(t *assert.CollectT) {
		assert.Equal(t, "surelink/"+d.namespace+"/new", m.tunnel.links()[0].GetSpec().GetOwner())
	})
	m.tunnel.with(func() { assert.Zero(d, m.tunnel.removals, "traffic went in clear between the two") })
}

func removesAReleasesLinks(d *domain) {
	m := startMember(d)
	byHand := &surelinkv1.Link{Name: "AS64509", Spec: &surelinkv1.LinkSpec{PeerAsn: 64509}}
	m.tunnel.with(func() { m.tunnel.status.Links = append(m.tunnel.status.Links, byHand) })
	others, ours := d.createLink("others", "another", 64502), d.createLink("ours", "test", 4200000001)
	d.awaitCondition(ours, v1alpha1.Reconciled, "Applied", "")

	require.NoError(d, RemoveLinks(d.Context(), m.credentials, m.config))
	assert.True(d, apierrors.IsNotFound(d.read(ours)))
	require.Len(d, m.tunnel.links(), 1)
	assert.Equal(d, "AS64509", m.tunnel.links()[0].GetName())
	require.NoError(d, d.read(others))
	assert.Empty(d, others.Finalizers)
}

func validatesASurelink(d *domain) {
	link := d.createLink("link", "test", 64501)
	for spec, reason := range map[string]string{
		`{"release": "another"}`:               "release cannot change",
		`{"peer": {"asn": 64502}}`:             "the peer cannot change",
		`{"peer": {"port": "192.0.2.2/24"}}`:   "no prefix length",
		`{"relays": [{"asn": 64501}]}`:         "the peer cannot be a relay",
		`{"relays": [{"asn": 4294967296}]}`:    "less than or equal to",
		`{"relays": [{"asn": 1}, {"asn": 1}]}`: "Duplicate value",
		`{"prefixes": ["198.51.100.0"]}`:       "must be a prefix",
	} {
		assert.ErrorContains(d, d.patch(link, `{"spec": `+spec+`}`), reason, spec)
	}
}

func path(verdict surelinkv1.Verdict, alarms ...*surelinkv1.Alarm) *surelinkv1.Path {
	health := &surelinkv1.Health{Verdict: verdict, Alarms: alarms, Loss: &surelinkv1.Estimate{Value: 0.00125, Upper: 0.1}}
	return &surelinkv1.Path{Name: "fabric", Established: true, Health: health}
}

func described(monitored bool, path *surelinkv1.Path, now time.Time) *v1alpha1.Surelink {
	link := &v1alpha1.Surelink{Spec: v1alpha1.SurelinkSpec{Peer: v1alpha1.Member{ASN: 64501}}}
	held := &surelinkv1.Link{Spec: linkSpec(link), State: surelinkv1.LinkState_LINK_STATE_UP, Paths: []*surelinkv1.Path{path}}
	describeLink(link, &surelinkv1.Status{Monitored: monitored, Links: []*surelinkv1.Link{held}}, nil, now)
	return link
}

func TestOnlyEvidenceMakesALinkHealthy(t *testing.T) {
	reverse := &surelinkv1.Alarm{Cause: surelinkv1.Cause_CAUSE_SIZE_LOSS, Direction: surelinkv1.Direction_DIRECTION_REVERSE}
	for want, link := range map[string]*v1alpha1.Surelink{
		"True AllPaths":                                          described(true, path(surelinkv1.Verdict_VERDICT_HEALTHY), time.Now()),
		"Unknown LittleTraffic":                                  described(true, path(surelinkv1.Verdict_VERDICT_UNKNOWN), time.Now()),
		"False NoMonitor":                                        described(false, &surelinkv1.Path{Established: true}, time.Now()),
		"False Degraded fabric is Down":                          described(true, &surelinkv1.Path{Name: "fabric"}, time.Now()),
		"False Degraded fabric is Tolerated":                     described(true, path(surelinkv1.Verdict_VERDICT_TOLERATED), time.Now()),
		"False Degraded fabric is in alarm: size-loss (reverse)": described(true, path(surelinkv1.Verdict_VERDICT_HEALTHY, reverse), time.Now()),
	} {
		healthy := link.Status.Conditions[2]
		assert.Contains(t, string(healthy.Status)+" "+healthy.Reason+" "+healthy.Message, want)
	}
}

func TestFiguresAloneAreWrittenRarely(t *testing.T) {
	old := described(true, path(surelinkv1.Verdict_VERDICT_HEALTHY), time.Now()).Status
	current := old.DeepCopy()
	current.Paths[0].Loss.Value, current.ReadAt.Time = "0.2%", old.ReadAt.Add(figureInterval/2)
	assert.False(t, worthWriting(&old, current))
	current.Paths[0].Health = v1alpha1.PathBad
	assert.True(t, worthWriting(&old, current))
	current.Paths[0].Health, current.ReadAt.Time = v1alpha1.PathHealthy, old.ReadAt.Add(figureInterval)
	assert.True(t, worthWriting(&old, current))
}
