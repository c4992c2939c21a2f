// SPDX-License-Identifier: GPL-2.0-or-later

#include "channel.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

static const uint8_t PATH_PREFIX[12] = {0x01};

static header_t swap_order(header_t header)
{
	return (header_t){htons(header.kind), htons(header.flags), htonl(header.path), htonl(header.session),
	                  htonl(header.value)};
}

void channel_send(header_t header, chunk_t payload)
{
	header = swap_order(header);
	struct iovec parts[] = {{&header, sizeof(header)}, {payload.ptr, payload.len}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = countof(parts)};

	while (sendmsg(STDIN_FILENO, &message, MSG_NOSIGNAL) < 0) {
		// After a lost message the two would disagree about SAs. The tunnel starts another daemon.
		if (errno != EINTR) {
			_exit(EXIT_FAILURE);
		}
	}
}

chunk_t channel_receive(header_t *header, chunk_t buffer)
{
	struct iovec parts[] = {{header, sizeof(*header)}, {buffer.ptr, buffer.len}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = countof(parts)};
	ssize_t length;

	do {
		length = recvmsg(STDIN_FILENO, &message, 0);
	} while (length < 0 && errno == EINTR);
	if (length < (ssize_t)sizeof(*header)) {
		_exit(length == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
	}
	*header = swap_order(*header);
	return chunk_create(buffer.ptr, length - sizeof(*header));
}

host_t *path_address(uint32_t path)
{
	uint8_t address[16];

	memcpy(address, PATH_PREFIX, sizeof(PATH_PREFIX));
	htoun32(address + sizeof(PATH_PREFIX), path);
	return host_create_from_chunk(AF_INET6, chunk_from_thing(address), PATH_PORT);
}

uint32_t path_at(host_t *address)
{
	chunk_t bytes = address->get_address(address);

	if (bytes.len != 16 || !memeq(bytes.ptr, PATH_PREFIX, sizeof(PATH_PREFIX))) {
		return 0;
	}
	return untoh32(bytes.ptr + sizeof(PATH_PREFIX));
}
