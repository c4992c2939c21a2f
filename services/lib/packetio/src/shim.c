/* DPDK's inline functions and structures, behind functions that Rust can call. ffi.rs declares them. */

#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_mbuf.h>

#define BURST 64
#define DESCRIPTORS 4096
/* Tries in a row that send nothing, after which the port counts as stuck. */
#define PATIENCE 256
#define POOL_CACHE 256
/* For each queue, beside its descriptors: the frames that its caller may hold, and the pool's cache. */
#define HELD 4096
/* A header, four VLAN tags and the frame check sequence. */
#define FRAMING (RTE_ETHER_HDR_LEN + 4 * 4 + RTE_ETHER_CRC_LEN)

struct frame {
	struct rte_mbuf *mbuf;
	uint8_t *data;
	size_t length;
};

#define STEP(what, call) \
	do { \
		*step = what; \
		int status = (call); \
		if (status < 0) \
			return status; \
	} while (0)

static int unless_unsupported(int status)
{
	return status == -ENOTSUP ? 0 : status;
}

int ixward_eal_init(int argc, char **argv)
{
	return rte_eal_init(argc, argv) < 0 ? -rte_errno : 0;
}

static struct rte_mempool *pools[RTE_MAX_ETHPORTS];

/* Returns the port's number, or a negative errno with the step that failed. */
int ixward_port_open(const char *name, uint16_t queues, uint16_t mtu, uint8_t mac[6], const char **step)
{
	uint16_t port, rx = DESCRIPTORS, tx = DESCRIPTORS;
	struct rte_eth_dev_info info;
	struct rte_ether_addr address;
	struct rte_eth_conf conf = {.rxmode.mtu = mtu};
	char pool_name[RTE_MEMPOOL_NAMESIZE];

	STEP("find", rte_eth_dev_get_port_by_name(name, &port));
	STEP("query", rte_eth_dev_info_get(port, &info));
	/* Addresses alone, so that a datagram's fragments stay in order. */
	conf.rx_adv_conf.rss_conf.rss_hf = RTE_ETH_RSS_IP & info.flow_type_rss_offloads;
	if (queues > 1 && conf.rx_adv_conf.rss_conf.rss_hf)
		conf.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
	STEP("set the queues and MTU of", rte_eth_dev_configure(port, queues, queues, &conf));
	STEP("size the queues of", rte_eth_dev_adjust_nb_rx_tx_desc(port, &rx, &tx));

	/* Drivers round a buffer down to whole KiB. Each frame has to fit in one. */
	int room = RTE_PKTMBUF_HEADROOM + RTE_MAX(RTE_ALIGN_CEIL(mtu + FRAMING, 1024), RTE_MBUF_DEFAULT_DATAROOM);
	int socket = rte_eth_dev_socket_id(port);
	snprintf(pool_name, sizeof pool_name, "port%u", port);
	struct rte_mempool *pool = rte_pktmbuf_pool_create(pool_name, queues * (rx + tx + HELD), POOL_CACHE, 0, room, socket);
	STEP("allocate buffers for", pool ? 0 : -rte_errno);
	pools[port] = pool;
	for (uint16_t queue = 0; queue < queues; queue++) {
		STEP("make a receive queue on", rte_eth_rx_queue_setup(port, queue, rx, socket, NULL, pool));
		STEP("make a transmit queue on", rte_eth_tx_queue_setup(port, queue, tx, socket, NULL));
	}
	STEP("start", rte_eth_dev_start(port));
	/* Neighbour solicitations are multicast. */
	STEP("receive multicast on", unless_unsupported(rte_eth_allmulticast_enable(port)));
	STEP("read the MAC of", rte_eth_macaddr_get(port, &address));
	memcpy(mac, address.addr_bytes, RTE_ETHER_ADDR_LEN);
	return port;
}

void ixward_port_hash_udp(uint16_t port)
{
	struct rte_eth_dev_info info;
	if (rte_eth_dev_info_get(port, &info) == 0 && info.nb_rx_queues > 1 && info.flow_type_rss_offloads & RTE_ETH_RSS_UDP) {
		struct rte_eth_rss_conf hash = {.rss_hf = (RTE_ETH_RSS_IP | RTE_ETH_RSS_UDP) & info.flow_type_rss_offloads};
		rte_eth_dev_rss_hash_update(port, &hash);
	}
}

void ixward_port_close(uint16_t port)
{
	if (rte_eth_dev_stop(port) == 0)
		rte_eth_dev_close(port);
}

uint64_t ixward_port_missed(uint16_t port)
{
	struct rte_eth_stats stats;
	return rte_eth_stats_get(port, &stats) == 0 ? stats.imissed : 0;
}

/* Copies bytes into a buffer of the port's, if it has one that they fit. */
bool ixward_new_frame(uint16_t port, const uint8_t *bytes, size_t length, struct frame *frame)
{
	struct rte_mbuf *mbuf = rte_pktmbuf_alloc(pools[port]);
	if (!mbuf || length > rte_pktmbuf_tailroom(mbuf)) {
		rte_pktmbuf_free(mbuf);
		return false;
	}
	*frame = (struct frame){mbuf, memcpy(rte_pktmbuf_mtod(mbuf, void *), bytes, length), length};
	return true;
}

/* Fills up to BURST frames. */
uint16_t ixward_receive(uint16_t port, uint16_t queue, struct frame *frames)
{
	struct rte_mbuf *mbufs[BURST];
	/* A thread has a cache in the pools only once it is registered. */
	static __thread bool registered;
	if (unlikely(!registered)) {
		registered = true;
		rte_thread_register();
	}
	uint16_t count = rte_eth_rx_burst(port, queue, mbufs, BURST);
	for (uint16_t i = 0; i < count; i++) {
		frames[i] = (struct frame){mbufs[i], rte_pktmbuf_mtod(mbufs[i], uint8_t *), mbufs[i]->data_len};
		rte_prefetch0(frames[i].data);
	}
	return count;
}

/* Sends those of up to BURST frames whose bit is set, and frees the others. Returns how many found no room. */
size_t ixward_send(uint16_t port, uint16_t queue, const struct frame *frames, size_t count, uint64_t wanted)
{
	struct rte_mbuf *outgoing[BURST], *unwanted[BURST];
	size_t total = 0, sent = 0, dropped = 0;
	/* No branch, because verdicts in a flood are hard to predict. */
	for (size_t i = 0; i < count; i++, wanted >>= 1) {
		struct rte_mbuf *mbuf = outgoing[total] = unwanted[dropped] = frames[i].mbuf;
		mbuf->data_off = frames[i].data - (uint8_t *)mbuf->buf_addr;
		mbuf->pkt_len = mbuf->data_len = frames[i].length;
		total += wanted & 1;
		dropped += ~wanted & 1;
	}
	for (int failures = 0; sent < total && failures < PATIENCE;) {
		uint16_t taken = rte_eth_tx_burst(port, queue, outgoing + sent, total - sent);
		sent += taken;
		failures = taken ? 0 : failures + 1;
	}
	rte_pktmbuf_free_bulk(outgoing + sent, total - sent);
	rte_pktmbuf_free_bulk(unwanted, dropped);
	return total - sent;
}

void ixward_free(const struct frame *frame)
{
	rte_pktmbuf_free(frame->mbuf);
}
