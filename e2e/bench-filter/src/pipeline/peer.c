// A plain filter on rte_acl: one thread, no copy and no audit. It checks no header, and takes them to have no options.

#include <rte_acl.h>
#include <rte_ethdev.h>

#define PORT 0
#define MAX_BURST 256

// Moves one burst, and returns its size. Each rule drops. `macs` are the destination and source of what passes.
uint16_t bench_peer_poll(const struct rte_acl_ctx *acl, uint16_t burst, const uint8_t macs[12])
{
	struct rte_mbuf *received[MAX_BURST], *passed[MAX_BURST], *dropped[MAX_BURST];
	const uint8_t *frames[MAX_BURST];
	uint32_t rules[MAX_BURST];

	uint16_t count = rte_eth_rx_burst(PORT, 0, received, RTE_MIN(burst, MAX_BURST));
	for (uint16_t i = 0; i < count; i++)
		frames[i] = rte_pktmbuf_mtod(received[i], uint8_t *);
	rte_acl_classify(acl, frames, rules, count, 1);

	// No branch, because verdicts in a flood are hard to predict.
	size_t passes = 0, drops = 0;
	for (uint16_t i = 0; i < count; i++) {
		passed[passes] = dropped[drops] = received[i];
		passes += rules[i] == 0;
		drops += rules[i] != 0;
	}
	for (size_t i = 0; i < passes; i++)
		memcpy(rte_pktmbuf_mtod(passed[i], void *), macs, 12);
	uint16_t sent = rte_eth_tx_burst(PORT, 0, passed, passes);
	rte_pktmbuf_free_bulk(passed + sent, passes - sent);
	rte_pktmbuf_free_bulk(dropped, drops);
	return count;
}
