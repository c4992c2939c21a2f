// SPDX-License-Identifier: GPL-2.0-or-later
// A network of one address that reaches every path, so that charon neither sees nor changes the real one.

#include "channel.h"
#include "plugin.h"

static host_t *get_source_addr(kernel_net_t *this, host_t *dest, host_t *src) { return path_address(0); }

static host_t *get_nexthop(kernel_net_t *this, host_t *dest, int prefix, host_t *src, char **iface) { return NULL; }

static bool get_interface(kernel_net_t *this, host_t *host, char **name)
{
	if (name) {
		*name = strdup("tunnel");
	}
	return TRUE;
}

static enumerator_t *create_address_enumerator(kernel_net_t *this, kernel_address_type_t which)
{
	return enumerator_create_empty();
}

static status_t add_ip(kernel_net_t *this, host_t *virtual_ip, int prefix, char *iface) { return NOT_SUPPORTED; }

static status_t del_ip(kernel_net_t *this, host_t *virtual_ip, int prefix, bool wait) { return NOT_SUPPORTED; }

static status_t refuse_route(kernel_net_t *this, chunk_t dst_net, uint8_t prefixlen, host_t *gateway, host_t *src_ip,
                             char *if_name, bool pass)
{
	return NOT_SUPPORTED;
}

static void destroy(kernel_net_t *this) {}

kernel_net_t *tunnel_net_create(void)
{
	static kernel_net_t net = {
		.get_source_addr = get_source_addr,
		.get_nexthop = get_nexthop,
		.get_interface = get_interface,
		.create_address_enumerator = create_address_enumerator,
		.add_ip = add_ip,
		.del_ip = del_ip,
		.add_route = refuse_route,
		.del_route = refuse_route,
		.destroy = destroy,
	};
	return &net;
}
