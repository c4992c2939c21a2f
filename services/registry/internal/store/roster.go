package store

import (
	"context"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	pb "ixward/proto/go/registry/v1"
	"ixward/services/registry/internal/directory"
	"ixward/services/registry/internal/roster"
	"ixward/services/registry/internal/store/db"
)

// Apply carries out and audits a plan that was made from view.
func (tx *Tx) Apply(ctx context.Context, view *View, plan *roster.Plan) error {
	if len(plan.Changes) == 0 {
		return nil
	}
	for _, change := range plan.Changes {
		subject, verb := "member.", map[pb.ChangeKind]string{roster.Added: "add", roster.Changed: "change", roster.Removed: "remove"}
		if change.Address != "" {
			subject = "port."
		}
		tx.Audit(subject+verb[change.Kind], change.Asn, "%s", strings.TrimPrefix(change.Address+": "+change.Detail, ": "))
	}
	if err := tx.removePorts(ctx, view, plan.RemovedPorts); err != nil {
		return err
	}
	if err := tx.applyMembers(ctx, plan); err != nil {
		return err
	}
	var added []db.AddPortsParams
	var changed []db.ChangePortsParams
	for _, port := range plan.PutPorts {
		macs := append([]net.HardwareAddr{}, port.MACs...)
		if port.ID == 0 {
			added = append(added, db.AddPortsParams{ASN: port.ASN, Addresses: port.Addresses, Macs: macs})
		} else {
			changed = append(changed, db.ChangePortsParams{ID: port.ID, Addresses: port.Addresses, Macs: macs})
		}
	}
	if _, err := tx.AddPorts(ctx, added); err != nil {
		return err
	}
	return finishBatch(tx.ChangePorts(ctx, changed))
}

func (tx *Tx) applyMembers(ctx context.Context, plan *roster.Plan) error {
	if len(plan.RemovedMembers) > 0 {
		if err := tx.DeleteMembers(ctx, Numbers[int64](plan.RemovedMembers)); err != nil {
			return err
		}
		if err := tx.RevisePrefixes(ctx); err != nil {
			return err
		}
	}
	var members []db.PutMembersParams
	var asns []int64
	for _, member := range plan.PutMembers {
		asns = append(asns, int64(member.ASN))
		members = append(members, db.PutMembersParams{
			ASN: member.ASN, Name: member.Name, Gateway: member.Gateway,
			ImportedLimitIpv4: member.ImportedLimits[0], ImportedLimitIpv6: member.ImportedLimits[1],
			StaffLimitIpv4: member.StaffLimits[0], StaffLimitIpv6: member.StaffLimits[1],
		})
	}
	if err := finishBatch(tx.PutMembers(ctx, members)); err != nil {
		return err
	}
	if len(asns)+len(plan.RemovedMembers) == 0 {
		return nil
	}
	_, err := tx.authorise(ctx, asns)
	return err
}

// PutServers stores and audits what differs between this operator's route servers and the given ones.
func (tx *Tx) PutServers(ctx context.Context, before, after directory.Servers) (err error) {
	for pair, server := range after {
		switch server {
		case before[pair]:
		case directory.Server{}:
			tx.Audit("server.remove", 0, "pair %d: %s: key %s", pair, before[pair].Endpoint, before[pair].Key)
			err = tx.DeleteRouteServer(ctx, int32(pair))
		default:
			tx.Audit("server.set", 0, "pair %d: %s: key %s", pair, server.Endpoint, server.Key)
			err = tx.PutRouteServer(ctx, db.PutRouteServerParams{Pair: int32(pair), Key: server.Key.Bytes(), Endpoint: server.Endpoint})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// removePorts claims as removed each key that the directory may have for the ports. Their former keys follow by the
// foreign key.
func (tx *Tx) removePorts(ctx context.Context, view *View, ports []*roster.Port) error {
	var ids []int64
	var keys []db.AddFormerKeysParams
	for _, port := range ports {
		ids = append(ids, port.ID)
		for _, key := range view.KeysOf(port.Port) {
			keys = append(keys, db.AddFormerKeysParams{Key: key.Bytes(), ASN: port.ASN})
		}
	}
	if err := finishBatch(tx.AddFormerKeys(ctx, keys)); err != nil {
		return err
	}
	return tx.DeletePorts(ctx, ids)
}

// KeysOf is a port's key here, and any that the directory has at its addresses and is no other port's here.
func (v *View) KeysOf(port directory.Port) []directory.Key {
	var keys []directory.Key
	if !port.Key.IsZero() {
		keys = append(keys, port.Key)
	}
	for _, member := range v.Publication.MembersLike(port) {
		if v.PortByKey(member.Key) == nil {
			keys = append(keys, member.Key)
		}
	}
	return keys
}

// keptKeys is how many former keys a port keeps. At 20 new keys a day, they go back further than a directory lasts.
// Those of a removed port stay for good, since the other operator may have it enrolled for any length of time.
const keptKeys = 300

// ReplaceKey gives a port a new key, and keeps the old one as a former key.
func (tx *Tx) ReplaceKey(ctx context.Context, port *roster.Port, key directory.Key, placed bool) error {
	if !port.Key.IsZero() {
		former := db.AddFormerKeysParams{Key: port.Key.Bytes(), ASN: port.ASN, PortID: pgtype.Int8{Int64: port.ID, Valid: true}}
		if err := finishBatch(tx.AddFormerKeys(ctx, []db.AddFormerKeysParams{former})); err != nil {
			return err
		}
		if err := tx.forgetOldestKeys(ctx, former.PortID); err != nil {
			return err
		}
	}
	if err := tx.DeleteFormerKey(ctx, key.Bytes()); err != nil {
		return err
	}
	port.Key, port.Placed = key, placed
	return tx.SetPortKey(ctx, db.SetPortKeyParams{ID: port.ID, Key: key.Bytes(), Placed: placed})
}

// forgetOldestKeys spares a key that the directory still lists, which would get its rights back. Any other is then a
// stranger's.
func (tx *Tx) forgetOldestKeys(ctx context.Context, port pgtype.Int8) error {
	oldest, err := tx.ListOldestKeys(ctx, db.ListOldestKeysParams{PortID: port, Keep: keptKeys})
	if err != nil {
		return err
	}
	published, err := tx.Publication(ctx)
	if err != nil {
		return err
	}
	for _, key := range oldest {
		if _, listed := published.Member(directory.Key(key)); listed {
			continue
		}
		if err := tx.DeleteFormerKey(ctx, key); err != nil {
			return err
		}
	}
	return nil
}
