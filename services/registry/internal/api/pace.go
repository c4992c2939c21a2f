package api

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// pace is how fast one party may call one method that needs the database, at each replica.
type pace struct {
	party    string
	burst    int
	interval time.Duration
}

var (
	portPace  = pace{"a port", 60, 5 * time.Second}
	adminPace = pace{"a member's admins", 200, 5 * time.Second}
	// Apart from the port's own, so that a thief of either cannot keep the port from getting a new key.
	stalePace = pace{"a port's old keys and tokens", 60, 5 * time.Second}
)

type paced struct {
	pace
	id     int64
	method string
}

// keepPace fails if the party with that id calls the current method too often. A caller that acts for several may
// draw on any, or one of them could keep it from acting for the others.
func (s *Service) keepPace(ctx context.Context, allowed pace, ids ...int64) error {
	method, _ := grpc.Method(ctx)
	for _, id := range ids {
		limiter, _ := s.paces.LoadOrStore(paced{allowed, id, method}, rate.NewLimiter(rate.Every(allowed.interval), allowed.burst))
		if limiter.(*rate.Limiter).Allow() {
			return nil
		}
	}
	return status.Errorf(codes.ResourceExhausted, "%s can make %d such calls at once, and then one every %v", allowed.party, allowed.burst, allowed.interval)
}
