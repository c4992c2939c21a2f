package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"ixward/operators/api/v1alpha1"
	surelinkv1 "ixward/proto/go/surelink/v1"
)

const (
	linkFinalizer = "ixward.io/take-down"
	// releaseAnnotation asks, once, that a link's withheld prefixes take the ordinary routes.
	releaseAnnotation = "ixward.io/release-withheld"
	// ownerPrefix tells a link that a Surelink made from one that the command line made.
	ownerPrefix = "surelink/"
	// Routes for a transit's many prefixes take a while.
	tunnelTimeout = 30 * time.Second
)

// linkInterval is how late a status may show an alarm. Traffic moves without it.
var linkInterval = 2 * time.Second

type linkReconciler struct {
	cluster
	// fresh has no cache, which could miss the Surelink that keeps a link up.
	fresh   client.Reader
	tunnel  surelinkv1.LinkServiceClient
	release string
}

func (r *linkReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var link v1alpha1.Surelink
	if err := r.client.Get(ctx, request.NamespacedName, &link); err != nil || link.Spec.Release != r.release {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	before := link.DeepCopy()
	tunnel, failure := r.converge(ctx, &link)
	if failure == nil && !link.DeletionTimestamp.IsZero() || apierrors.IsNotFound(failure) {
		return reconcile.Result{}, nil
	}
	// A conflict means that the cache is behind, and the next round will do.
	if !apierrors.IsConflict(failure) {
		before.ObjectMeta = link.ObjectMeta
		describeLink(&link, tunnel, failure, time.Now())
		if worthWriting(&before.Status, &link.Status) {
			if err := r.writeStatus(ctx, before, &link); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
				return reconcile.Result{}, err
			}
		}
	}
	return reconcile.Result{RequeueAfter: linkInterval}, nil
}

// converge returns the tunnel's status, if it answers, even where it refuses the spec.
func (r *linkReconciler) converge(ctx context.Context, link *v1alpha1.Surelink) (*surelinkv1.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, tunnelTimeout)
	defer cancel()
	tunnel, err := r.read(ctx)
	if err != nil {
		return nil, err
	}
	held := linkTo(tunnel, link)
	if !link.DeletionTimestamp.IsZero() {
		return tunnel, r.takeDown(ctx, link, held)
	}
	// Before the link exists, so that it cannot outlive the resource.
	if err := r.change(ctx, link, func() bool { return controllerutil.AddFinalizer(link, linkFinalizer) }); err != nil {
		return tunnel, err
	}
	wanted := linkSpec(link)
	_, release := link.Annotations[releaseAnnotation]
	if proto.Equal(held.GetSpec(), wanted) && !release {
		return tunnel, nil
	}
	if holder := held.GetSpec().GetOwner(); holder != wanted.GetOwner() && strings.HasPrefix(holder, ownerPrefix) {
		rivals, err := r.rivals(ctx, link)
		if err != nil {
			return tunnel, err
		}
		if at := slices.IndexFunc(rivals, func(rival v1alpha1.Surelink) bool { return ownerOf(&rival) == holder }); at >= 0 {
			return tunnel, refusal{"Duplicate", fmt.Errorf("the Surelink %s has the link to AS%d: this one takes over when it is deleted", rivals[at].Name, link.Spec.Peer.ASN)}
		}
	}
	if _, err := r.tunnel.SetLink(ctx, &surelinkv1.SetLinkRequest{Spec: wanted, Release: release}); err != nil {
		return tunnel, tunnelFailure(err)
	}
	if err := r.change(ctx, link, func() bool { delete(link.Annotations, releaseAnnotation); return release }); err != nil {
		return tunnel, err
	}
	return r.read(ctx)
}

func (r *linkReconciler) read(ctx context.Context) (*surelinkv1.Status, error) {
	answer, err := r.tunnel.GetStatus(ctx, &surelinkv1.GetStatusRequest{})
	if err != nil {
		return nil, tunnelFailure(err)
	}
	return answer.GetStatus(), nil
}

// takeDown lets the resource go once its link has. The link stays for another Surelink with the same peer, so that no
// packet leaves in clear between the two.
func (r *linkReconciler) takeDown(ctx context.Context, link *v1alpha1.Surelink, held *surelinkv1.Link) error {
	if controllerutil.ContainsFinalizer(link, linkFinalizer) && strings.HasPrefix(held.GetSpec().GetOwner(), ownerPrefix) {
		heirs, err := r.rivals(ctx, link)
		if err != nil {
			return err
		}
		if len(heirs) == 0 {
			if _, err := r.tunnel.RemoveLink(ctx, &surelinkv1.RemoveLinkRequest{Name: held.GetName()}); err != nil && status.Code(err) != codes.NotFound {
				return tunnelFailure(err)
			}
			r.event(link, nil, corev1.EventTypeNormal, "TakenDown", "traffic for "+held.GetName()+" takes the ordinary routes again, in clear")
		}
	}
	return r.change(ctx, link, func() bool { return controllerutil.RemoveFinalizer(link, linkFinalizer) })
}

// rivals are the other Surelinks that want this tunnel linked to the same peer.
func (r *linkReconciler) rivals(ctx context.Context, link *v1alpha1.Surelink) ([]v1alpha1.Surelink, error) {
	links, err := linksOf(ctx, r.fresh, link.Namespace, r.release)
	return slices.DeleteFunc(links, func(other v1alpha1.Surelink) bool {
		return other.Name == link.Name || other.Spec.Peer.ASN != link.Spec.Peer.ASN || !other.DeletionTimestamp.IsZero()
	}), err
}

// change writes an edit to the resource's metadata, if the edit says that it made one.
func (r *linkReconciler) change(ctx context.Context, link *v1alpha1.Surelink, edit func() bool) error {
	before := link.DeepCopy()
	if !edit() {
		return nil
	}
	return r.client.Patch(ctx, link, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
}

func tunnelFailure(err error) error {
	answer := status.Convert(err)
	if code := answer.Code(); code == codes.Unavailable || code == codes.DeadlineExceeded {
		return refusal{"TunnelDown", errors.New("the tunnel does not answer: " + answer.Message())}
	}
	return refusal{"Refused", errors.New(answer.Message())}
}

func ownerOf(link *v1alpha1.Surelink) string { return ownerPrefix + link.Namespace + "/" + link.Name }

func linkSpec(link *v1alpha1.Surelink) *surelinkv1.LinkSpec {
	spec := &surelinkv1.LinkSpec{PeerAsn: uint32(link.Spec.Peer.ASN), PeerPort: string(link.Spec.Peer.Port), Owner: ownerOf(link)}
	for _, relay := range link.Spec.Relays {
		spec.Via = append(spec.Via, &surelinkv1.Relay{Asn: uint32(relay.ASN), Port: string(relay.Port)})
	}
	spec.Prefixes, spec.OwnPrefixes = texts(link.Spec.Prefixes), texts(link.Spec.OwnPrefixes)
	return spec
}

func texts(prefixes []v1alpha1.Prefix) (all []string) {
	for _, prefix := range prefixes {
		all = append(all, string(prefix))
	}
	return all
}

// linkTo finds the tunnel's link to the resource's peer, whoever made it. It may be nil.
func linkTo(tunnel *surelinkv1.Status, link *v1alpha1.Surelink) *surelinkv1.Link {
	for _, held := range tunnel.GetLinks() {
		if int64(held.GetSpec().GetPeerAsn()) == link.Spec.Peer.ASN {
			return held
		}
	}
	return nil
}
