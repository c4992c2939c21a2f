// SPDX-License-Identifier: GPL-2.0-or-later
// Tells the tunnel what becomes of each IKE SA, in order with its SAs. vici's events would lack both the order and the
// reasons for a failure.

#include "channel.h"
#include "plugin.h"

uint32_t path_of(ike_sa_t *ike_sa)
{
	return ike_sa->get_peer_cfg(ike_sa) ? strtoul(ike_sa->get_name(ike_sa), NULL, 10) : 0;
}

uint16_t role_of(ike_sa_t *ike_sa)
{
	ike_sa_id_t *id = ike_sa->get_id(ike_sa);

	return id->is_initiator(id) ? FLAG_INITIATOR : 0;
}

static void report(kind_t kind, ike_sa_t *ike_sa, uint32_t value)
{
	uint32_t path = path_of(ike_sa);

	if (!path) {
		path = path_at(ike_sa->get_other_host(ike_sa));
	}
	channel_send((header_t){kind, role_of(ike_sa), path, ike_sa->get_unique_id(ike_sa), value}, chunk_empty);
}

static bool on_alert(listener_t *this, ike_sa_t *ike_sa, alert_t alert, va_list args)
{
	if (ike_sa && (alert == ALERT_LOCAL_AUTH_FAILED || alert == ALERT_PEER_AUTH_FAILED)) {
		report(KIND_AUTHENTICATION_FAILED, ike_sa, 0);
	} else if (ike_sa && alert == ALERT_PROPOSAL_MISMATCH_IKE) {
		report(KIND_NO_PROPOSAL, ike_sa, 0);
	}
	return TRUE;
}

static bool on_state(listener_t *this, ike_sa_t *ike_sa, ike_sa_state_t state)
{
	// A rekey's new IKE SA is connecting too, but the thread is then at work on the old one.
	if (state == IKE_CONNECTING && role_of(ike_sa) && charon->bus->get_sa(charon->bus) == ike_sa) {
		report(KIND_CONNECTING, ike_sa, 0);
	} else if (state == IKE_DESTROYING) {
		report(KIND_CLOSED, ike_sa, 0);
	}
	return TRUE;
}

// A plain message has passed the integrity check and is not a repeat. Even a request shows that both directions work,
// since the peer sends no new one until its last was answered.
static bool on_message(listener_t *this, ike_sa_t *ike_sa, message_t *message, bool incoming, bool plain)
{
	exchange_type_t exchange = message->get_exchange_type(message);

	if (incoming && plain && (exchange == INFORMATIONAL || exchange == CREATE_CHILD_SA) &&
	    path_at(message->get_source(message)) == path_of(ike_sa)) {
		report(KIND_HEARD, ike_sa, 0);
	}
	return TRUE;
}

static bool on_updown(listener_t *this, ike_sa_t *ike_sa, bool up)
{
	if (up) {
		report(KIND_ESTABLISHED, ike_sa, 0);
	}
	return TRUE;
}

static bool on_rekey(listener_t *this, ike_sa_t *old, ike_sa_t *new)
{
	report(KIND_REKEYED, old, new->get_unique_id(new));
	return TRUE;
}

listener_t tunnel_listener = {
	.alert = on_alert,
	.ike_state_change = on_state,
	.message = on_message,
	.ike_updown = on_updown,
	.ike_rekey = on_rekey,
};
