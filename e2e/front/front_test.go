package front

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestItListensOnLoopbackOnly(t *testing.T) {
	local, open := netip.MustParseAddrPort("127.0.0.1:1"), netip.MustParseAddrPort("0.0.0.0:1")
	for _, options := range []Options{
		{Portal: open, Issuer: local, Monitoring: local},
		{Portal: local, Issuer: open, Monitoring: local},
		{Portal: local, Issuer: local, Monitoring: open},
	} {
		_, err := Start(t.Context(), options)
		assert.ErrorContains(t, err, "0.0.0.0:1 is not a port of 127.0.0.1")
	}
}
