// SPDX-License-Identifier: GPL-2.0-or-later
// The parts of the plugin. None has any state.

#pragma once

#include <daemon.h>

kernel_ipsec_t *tunnel_ipsec_create(void);
kernel_net_t *tunnel_net_create(void);
socket_t *tunnel_socket_create(void);
extern listener_t tunnel_listener;

// The path whose key the peer must prove, which is the connection's name. 0 until a connection is chosen.
uint32_t path_of(ike_sa_t *ike_sa);

// FLAG_INITIATOR if this end began the IKE SA.
uint16_t role_of(ike_sa_t *ike_sa);
