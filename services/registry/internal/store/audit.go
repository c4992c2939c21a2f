package store

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"

	"ixward/services/registry/internal/store/db"
)

// A plan made for any arguments uses no index but the primary key. And the planner takes most texts for rare, so it
// would read the whole table where the newest events fill the page.
const auditPlanning = "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL enable_seqscan = off"

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// AuditEvents gives a page of them. The query's search is plain text, in lower case.
func (s *Store) AuditEvents(ctx context.Context, query db.ListAuditEventsParams) (rows []db.AuditEvent, err error) {
	if s.Health().Err != nil {
		return nil, ErrUnavailable
	}
	query.Search = likeEscaper.Replace(query.Search)
	err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		if _, err = tx.Exec(ctx, auditPlanning); err == nil {
			rows, err = db.New(tx).ListAuditEvents(ctx, query)
		}
		return err
	})
	return rows, err
}
