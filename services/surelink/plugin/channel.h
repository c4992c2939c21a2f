// SPDX-License-Identifier: GPL-2.0-or-later
// The socket to the tunnel, which is standard input. lib/keying/src/wire.rs is its other end.

#pragma once

#include <networking/host.h>

#define PROTOCOL_VERSION 1
#define MAX_PAYLOAD 16384
// Any port but 500 would do. charon adds and expects the non-ESP marker on those.
#define PATH_PORT 4500

typedef enum {
	// In both directions.
	KIND_DATAGRAM = 1,
	// To the tunnel.
	KIND_HELLO,
	KIND_ADD_SA,
	KIND_DELETE_SA,
	KIND_CONNECTING,
	KIND_ESTABLISHED,
	KIND_HEARD,
	KIND_REKEYED,
	KIND_CLOSED,
	KIND_AUTHENTICATION_FAILED,
	KIND_NO_PROPOSAL,
	// From the tunnel.
	KIND_REKEY,
} kind_t;

enum { FLAG_INBOUND = 1, FLAG_ESN = 2, FLAG_INITIATOR = 4 };

// In host order here, and in network order on the socket.
typedef struct {
	uint16_t kind;
	uint16_t flags;
	uint32_t path;
	// An IKE SA's unique id.
	uint32_t session;
	// An SPI, the session that replaces this one, or the protocol's version.
	uint32_t value;
} header_t;

// Safe from any thread. The tunnel handles messages in the order of these calls.
void channel_send(header_t header, chunk_t payload);

// Returns the part of `buffer` that holds the payload. Ends the process once the tunnel is gone.
chunk_t channel_receive(header_t *header, chunk_t buffer);

// charon knows each path by a made-up peer, 100::PATH in the discard prefix of RFC 6666. Path 0 is this end.
host_t *path_address(uint32_t path);

// 0 if the address is no path's.
uint32_t path_at(host_t *address);
