package api

import (
	"container/list"
	"fmt"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"ixward/services/internal/connections"
)

// The calls and streams that may be open at one replica.
const (
	portCalls  = 32
	adminCalls = 128
	// All filter hosts may share a key.
	operatorCalls = 4096
	strangerCalls = 1024
)

// allowance is how many calls one party may have open.
type allowance struct {
	party string
	calls string
	most  int
}

// openCalls keeps any caller from taking the memory, or the proxy's requests, that the others need.
type openCalls struct {
	mutex  sync.Mutex
	counts map[allowance]int
	// An *http.ResponseController for each call of a caller that the registry does not know, oldest first.
	strangers list.List
}

// enter counts an admitted call until leave is called, which must be before the handler returns. A connection
// counts as that of the first known caller on it.
func (s *Service) enter(who caller, isLarge bool, call *http.ResponseController, conn *connections.Conn) (leave func(), err error) {
	view := s.store.Current()
	// Again, since admit may have let the caller in with no view, or with a newer one than it was paced by.
	if who.needs != anyone {
		who = s.classify(who, view)
	}
	take := func(allowed allowance) (func(), error) {
		if !isLarge {
			// The caller's own, since a member can make anybody its admin and then use up what its admins share.
			// More than the calls, so that one call too many is refused and ends no other.
			conn.Assign(who.Name(), 2*allowed.most)
		}
		return s.open.take(allowed)
	}
	var asns []uint32
	// In this order, since a member's admin can make anybody's key an admin too.
	switch {
	case who.kinds&(operatorAdmin|readOnly|routeServer|hostKey|controller|exchange) != 0:
		return take(allowance{who.Name(), "calls", operatorCalls})
	case who.kinds&(enrolledKey|listedKey) != 0 && !isLarge:
		return take(allowance{who.Name(), "calls", portCalls})
	case who.kinds&(enrolledKey|listedKey) != 0:
		asns = []uint32{holderOf(view, who.Key)}
	case who.kinds&memberAdmin != 0:
		asns = who.ASNs
	default:
		return s.open.takeAsStranger(call), nil
	}
	// Any of an admin's members will do, or one of them could keep it from acting for the others.
	for _, asn := range asns {
		allowed := allowance{fmt.Sprintf("the admins of AS%d", asn), "calls", adminCalls}
		if isLarge {
			allowed = allowance{fmt.Sprintf("AS%d", asn), "large request", 1}
		}
		if leave, err = take(allowed); err == nil {
			break
		}
	}
	return leave, err
}

func (o *openCalls) take(allowed allowance) (leave func(), err error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.counts[allowed] == allowed.most {
		return nil, status.Errorf(codes.ResourceExhausted, "%s may have %d %s open at once", allowed.party, allowed.most, allowed.calls)
	}
	o.counts[allowed]++
	return func() {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		if o.counts[allowed]--; o.counts[allowed] == 0 {
			delete(o.counts, allowed)
		}
	}, nil
}

// takeAsStranger resets the oldest call to make room, because refusing the newest would let stalled calls stop every
// enrolment and health check.
func (o *openCalls) takeAsStranger(call *http.ResponseController) (leave func()) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.strangers.Len() == strangerCalls {
		oldest := o.strangers.Remove(o.strangers.Front()).(*http.ResponseController)
		_ = oldest.SetWriteDeadline(time.Unix(1, 0)) // It fails only if the connection has gone.
	}
	own := o.strangers.PushBack(call)
	return func() {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		o.strangers.Remove(own)
	}
}
