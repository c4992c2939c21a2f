// SPDX-License-Identifier: GPL-2.0-or-later
// Hands SAs to the tunnel, which also keeps their lifetimes and checks their traffic against the prefixes.
//
// Nothing waits for an answer. An inbound SA goes down the socket before the IKE message that makes the peer use it.
// Without KERNEL_POLICY_SPI among the features, charon adds a rekey's outbound SA only once it is safe to send with.

#include "channel.h"
#include "plugin.h"

// RFC 4303 2.1 reserves the values below this.
#define FIRST_SPI 256

static kernel_feature_t get_features(kernel_ipsec_t *this) { return KERNEL_REQUIRE_UDP_ENCAPSULATION; }

static status_t get_spi(kernel_ipsec_t *this, host_t *src, host_t *dst, uint8_t protocol, uint32_t *spi)
{
	rng_t *rng = lib->crypto->create_rng(lib->crypto, RNG_WEAK);
	bool drawn;

	do {
		drawn = rng && rng->get_bytes(rng, sizeof(*spi), (uint8_t *)spi);
	} while (drawn && ntohl(*spi) < FIRST_SPI);
	DESTROY_IF(rng);
	return drawn ? SUCCESS : FAILED;
}

static header_t describe(kind_t kind, kernel_ipsec_sa_id_t *id)
{
	uint32_t sender = path_at(id->src);

	return (header_t){
		.kind = kind,
		.flags = sender ? FLAG_INBOUND : 0,
		.path = sender ? sender : path_at(id->dst),
		.value = ntohl(id->spi),
	};
}

static status_t add_sa(kernel_ipsec_t *this, kernel_ipsec_sa_id_t *id, kernel_ipsec_add_sa_t *sa)
{
	ike_sa_t *ike_sa = charon->bus->get_sa(charon->bus);
	header_t header = describe(KIND_ADD_SA, id);

	// IKE lets a peer move to another address, which here would be another peer's path.
	if (!ike_sa || path_of(ike_sa) != header.path) {
		DBG1(DBG_KNL, "refusing an SA on a path that its peer was not authenticated for");
		return FAILED;
	}
	if (id->proto != IPPROTO_ESP || sa->mode != MODE_TUNNEL || sa->enc_alg != ENCR_AES_GCM_ICV16 || !sa->encap) {
		DBG1(DBG_KNL, "the tunnel has only ESP in UDP, in tunnel mode, with AES-GCM and a 16-byte ICV");
		return NOT_SUPPORTED;
	}
	header.session = ike_sa->get_unique_id(ike_sa);
	header.flags |= role_of(ike_sa) | (sa->esn ? FLAG_ESN : 0);
	channel_send(header, sa->enc_key);
	return SUCCESS;
}

static status_t del_sa(kernel_ipsec_t *this, kernel_ipsec_sa_id_t *id, kernel_ipsec_del_sa_t *sa)
{
	channel_send(describe(KIND_DELETE_SA, id), chunk_empty);
	return SUCCESS;
}

// charon probes a peer only when it sees no traffic. Showing it none gets IKE tested on a busy path too.
static status_t query_sa(kernel_ipsec_t *this, kernel_ipsec_sa_id_t *id, kernel_ipsec_query_sa_t *query,
                         uint64_t *bytes, uint64_t *packets, time_t *time)
{
	return NOT_SUPPORTED;
}

static status_t query_policy(kernel_ipsec_t *this, kernel_ipsec_policy_id_t *id, kernel_ipsec_query_policy_t *query,
                             time_t *use_time)
{
	return NOT_SUPPORTED;
}

static status_t update_sa(kernel_ipsec_t *this, kernel_ipsec_sa_id_t *id, kernel_ipsec_update_sa_t *update)
{
	return NOT_SUPPORTED;
}

static status_t get_cpi(kernel_ipsec_t *this, host_t *src, host_t *dst, uint16_t *cpi) { return NOT_SUPPORTED; }

static status_t accept_policy(kernel_ipsec_t *this, kernel_ipsec_policy_id_t *id, kernel_ipsec_manage_policy_t *policy)
{
	return SUCCESS;
}

static status_t flush(kernel_ipsec_t *this) { return NOT_SUPPORTED; }

static bool bypass_socket(kernel_ipsec_t *this, int fd, int family) { return FALSE; }

static bool enable_udp_decap(kernel_ipsec_t *this, int fd, int family, uint16_t port) { return FALSE; }

static void destroy(kernel_ipsec_t *this) {}

kernel_ipsec_t *tunnel_ipsec_create(void)
{
	static kernel_ipsec_t ipsec = {
		.get_features = get_features,
		.get_spi = get_spi,
		.get_cpi = get_cpi,
		.add_sa = add_sa,
		.update_sa = update_sa,
		.query_sa = query_sa,
		.del_sa = del_sa,
		.flush_sas = flush,
		.add_policy = accept_policy,
		.query_policy = query_policy,
		.del_policy = accept_policy,
		.flush_policies = flush,
		.bypass_socket = bypass_socket,
		.enable_udp_decap = enable_udp_decap,
		.destroy = destroy,
	};
	return &ipsec;
}
