// SPDX-License-Identifier: GPL-2.0-or-later
// IKE's datagrams, which travel by the tunnel's own sockets.

#include "channel.h"
#include "plugin.h"

#define MARKER_LENGTH 4

static void rekey(header_t request)
{
	host_t *destination = path_address(request.flags & FLAG_INBOUND ? 0 : request.path);

	charon->kernel->expire(charon->kernel, IPPROTO_ESP, htonl(request.value), destination, FALSE);
	destination->destroy(destination);
}

// charon keeps one thread in here, so it takes the tunnel's other requests too.
static status_t receive(socket_t *this, packet_t **packet)
{
	uint8_t marker[MARKER_LENGTH] = {0}, buffer[MAX_PAYLOAD];
	header_t header;

	for (;;) {
		chunk_t payload = channel_receive(&header, chunk_from_thing(buffer));

		if (header.kind == KIND_REKEY) {
			rekey(header);
		} else if (header.kind == KIND_DATAGRAM) {
			chunk_t marked = chunk_cat("cc", chunk_from_thing(marker), payload);

			*packet = packet_create_from_data(path_address(header.path), path_address(0), marked);
			return SUCCESS;
		}
	}
}

static status_t send_packet(socket_t *this, packet_t *packet)
{
	chunk_t message = chunk_skip(packet->get_data(packet), MARKER_LENGTH);

	if (message.len == 0 || message.len > MAX_PAYLOAD) {
		return FAILED;
	}
	channel_send((header_t){.kind = KIND_DATAGRAM, .path = path_at(packet->get_destination(packet))}, message);
	return SUCCESS;
}

static uint16_t get_port(socket_t *this, bool nat_t) { return PATH_PORT; }

static socket_family_t supported_families(socket_t *this) { return SOCKET_FAMILY_IPV6; }

static void destroy(socket_t *this) {}

socket_t *tunnel_socket_create(void)
{
	static socket_t socket = {
		.receive = receive,
		.send = send_packet,
		.get_port = get_port,
		.supported_families = supported_families,
		.destroy = destroy,
	};
	return &socket;
}
