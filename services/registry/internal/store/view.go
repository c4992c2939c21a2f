package store

import (
	"bytes"
	"cmp"
	"net/netip"
	"sync"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/internal/admission"
	"ixward/services/registry/internal/cosign"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/roster"
)

// View is the registry at one moment. It never changes.
type View struct {
	roster.Roster
	// By name.
	Users map[string]User
	// The keys that were replaced or removed here.
	Former      map[directory.Key]Former
	Publication *directory.Publication
	Claims      [2]cosign.Claims
	// The quotas, with all of the default first, and the stops. Admission is an index of them.
	Decided   *pb.WatchAdmissionResponse
	Admission admission.Rules
	// This operator's claims, and what it has of the other's.
	OwnPorts, OwnPrefixes   Encoded
	PeerPorts, PeerPrefixes []byte
	// Agreement is computed on first use.
	Agreement func() *cosign.Agreement
	// Superseded is closed when there is a newer view.
	Superseded chan struct{}

	revision, prefixRevision string
	disputes                 func() map[string]*pb.Dispute
}

// Encoded is a message and its SHA-256.
type Encoded struct {
	Content, Digest []byte
}

// User is a role.
type User struct {
	Role pb.Role
	ASNs []uint32
}

// Former is a key that is no longer its port's.
type Former struct {
	ASN uint32
	// 0 if the port was removed.
	PortID int64
}

func (v *View) finish(memo *cosign.Memo) *View {
	v.Superseded = make(chan struct{})
	v.Agreement = sync.OnceValue(func() *cosign.Agreement { return cosign.Agree(v.Publication, v.Claims, memo) })
	v.disputes = sync.OnceValue(func() map[string]*pb.Dispute {
		byAddress := map[string]*pb.Dispute{}
		for _, dispute := range v.Agreement().Disputes {
			byAddress[dispute.Address] = cmp.Or(byAddress[dispute.Address], dispute)
		}
		return byAddress
	})
	return v
}

// agreesLike holds after a change that co-signing does not see, as to a user, a token or a quota.
func (v *View) agreesLike(other *View) bool {
	return v.Publication == other.Publication && v.prefixRevision == other.prefixRevision &&
		bytes.Equal(v.OwnPorts.Digest, other.OwnPorts.Digest) &&
		bytes.Equal(v.PeerPorts, other.PeerPorts) && bytes.Equal(v.PeerPrefixes, other.PeerPrefixes)
}

// Loaded is false until the database has been read once.
func (v *View) Loaded() bool { return v.revision != "" }

// DisputeOver is the first dispute that names one of a port's addresses, or nil.
func (v *View) DisputeOver(addresses []netip.Addr) *pb.Dispute {
	for _, address := range addresses {
		if dispute := v.disputes()[address.String()]; dispute != nil {
			return dispute
		}
	}
	return nil
}

// Servers is each operator's route servers as it lists them, or else as the directory does.
func (v *View) Servers() directory.Pairs {
	return cosign.WantedServers(v.Publication.Directory, v.Claims)
}

// IsServer says whether a key is a route server's, in the directory or on its way there.
func (v *View) IsServer(key directory.Key) bool {
	return v.Publication.Directory.Servers.Has(key) || v.Servers().Has(key)
}
