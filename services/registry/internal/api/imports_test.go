package api

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestImportsShareTheRoomOfOne(t *testing.T) {
	i := newImports()
	announce := func(size uint32) (func(), error) {
		return i.reserve(&http.Request{Body: io.NopCloser(bytes.NewReader(binary.BigEndian.AppendUint32([]byte{0}, size)))})
	}
	_, err := announce(upload + 1)
	require.ErrorContains(t, err, "at most 256 MiB")
	release, err := announce(upload - 1)
	require.NoError(t, err)
	_, err = announce(1)
	require.NoError(t, err)
	_, err = announce(1)
	require.ErrorContains(t, err, "256 MiB together")
	release()
	_, err = announce(1)
	require.NoError(t, err)

	_, err = i.inTurn(t.Context(), func() (any, error) {
		assert.False(t, i.turn.TryAcquire(1), "another import runs meanwhile")
		return nil, context.Canceled
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.True(t, i.turn.TryAcquire(1))
}
