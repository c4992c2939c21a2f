package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"math"
	"slices"
	"sort"
	"strconv"

	"ixward/services/registry/internal/store"
)

type pageRequest interface {
	GetPageSize() uint32
	GetPageToken() string
}

// listRequest may also have a search.
type listRequest interface {
	pageRequest
	GetAsn() uint32
}

func pageSize(request pageRequest) int { return int(min(cmp.Or(request.GetPageSize(), 100), 1000)) }

func pageToken(last string) string { return base64.RawURLEncoding.EncodeToString([]byte(last)) }

var errPageToken = invalid("the page token is not one that this registry gave out")

func lastSeen(request pageRequest) (string, error) {
	last, err := base64.RawURLEncoding.DecodeString(request.GetPageToken())
	if err != nil {
		return "", errPageToken
	}
	return string(last), nil
}

// page takes the next visible items, which are sorted by order. The token is the last one's place in that order, so
// changes between pages neither repeat nor skip the items that stay.
func page[T any](request pageRequest, items []T, order func(T) string, visible func(T) bool) (taken []T, next string, err error) {
	last, err := lastSeen(request)
	if err != nil {
		return nil, "", err
	}
	for _, item := range items[sort.Search(len(items), func(index int) bool { return order(items[index]) > last }):] {
		if !visible(item) {
			continue
		}
		if len(taken) == pageSize(request) {
			return taken, pageToken(order(taken[len(taken)-1])), nil
		}
		taken = append(taken, item)
	}
	return taken, "", nil
}

// scope is a page of numbered rows in the database. It asks for one row more, to learn whether the page is the last.
type scope struct {
	Before   int64
	Everyone bool
	ASNs     []int64
	Most     int32
	search   search
}

// scopeOf keeps to the members that the caller sees, and to the one that the request names, if any.
func scopeOf(ctx context.Context, request listRequest) (query scope, err error) {
	who := callerOf(ctx)
	query = scope{Before: math.MaxInt64, Everyone: who.sees(0), ASNs: store.Numbers[int64](who.ASNs), Most: int32(pageSize(request) + 1)}
	if asn := request.GetAsn(); asn != 0 {
		query.Everyone, query.ASNs, err = false, []int64{int64(asn)}, within(ctx, asn)
	}
	if searching, ok := request.(interface{ GetSearch() string }); ok && err == nil {
		query.search, err = parseSearch(searching.GetSearch())
	}
	return query, err
}

func (s scope) has(asn uint32) bool { return s.Everyone || slices.Contains(s.ASNs, int64(asn)) }

// newestFirst is scopeOf, from the row that the page token names.
func newestFirst(ctx context.Context, request listRequest) (scope, error) {
	query, err := scopeOf(ctx, request)
	if err != nil {
		return query, err
	}
	if request.GetPageToken() != "" {
		last, err := lastSeen(request)
		if err == nil {
			query.Before, err = strconv.ParseInt(last, 10, 64)
		}
		if err != nil {
			return query, errPageToken
		}
	}
	return query, nil
}

// numberedPage cuts the rows of a newestFirst query down to the page, and gives the token for the next.
func numberedPage[T any](request pageRequest, rows []T, number func(T) int64) (taken []T, next string) {
	if size := pageSize(request); len(rows) > size {
		return rows[:size], pageToken(strconv.FormatInt(number(rows[size-1]), 10))
	}
	return rows, ""
}

func everything[T any](T) bool { return true }
