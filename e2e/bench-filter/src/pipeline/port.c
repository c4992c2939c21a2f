// Makes a null port receive the frames of a tape, as a NIC would write them, and shows what is sent on it.

#include <rte_errno.h>
#include <rte_ethdev.h>
#include <rte_malloc.h>

#define PORT 0
#define HEAD 62
#define MAX_FRAME 1514

// A frame's first bytes. The rest is the same for all frames. port.rs has the same structures.
struct bench_record {
	uint8_t head[HEAD];
	uint16_t length;
};

struct bench_tape {
	const struct bench_record *next, *end;
	const uint8_t (*filler)[MAX_FRAME];
	void (*watch)(void *watcher, const uint8_t *frame, size_t length);
	void *watcher;
};

static uint16_t play(uint16_t port __rte_unused, uint16_t queue __rte_unused, struct rte_mbuf **mbufs, uint16_t count,
	uint16_t room __rte_unused, void *argument)
{
	struct bench_tape *tape = argument;
	const struct bench_record *records = tape->next;
	uint16_t played = RTE_MIN(count, tape->end - records);
	for (uint16_t i = 0; i < played; i++) {
		uint8_t *frame = rte_pktmbuf_mtod(mbufs[i], uint8_t *);
		uint16_t length = mbufs[i]->pkt_len = mbufs[i]->data_len = records[i].length;
		// Without this, both filters would wait for the tape.
		rte_prefetch_non_temporal(&records[i + 64]);
		memcpy(frame, &records[i], sizeof *records);
		if (length > HEAD)
			memcpy(frame + HEAD, *tape->filler + HEAD, length - HEAD);
	}
	rte_pktmbuf_free_bulk(mbufs + played, count - played);
	tape->next += played;
	return played;
}

static uint16_t show(uint16_t port __rte_unused, uint16_t queue __rte_unused, struct rte_mbuf **mbufs, uint16_t count,
	void *argument)
{
	struct bench_tape *tape = argument;
	for (uint16_t i = 0; tape->watcher && i < count; i++)
		tape->watch(tape->watcher, rte_pktmbuf_mtod(mbufs[i], uint8_t *), mbufs[i]->data_len);
	return count;
}

// A NIC's buffers are on huge pages. Without those, DPDK puts each at the start of a small page, so that all compete for
// the same few lines of each cache.
static int use_huge_pages(void)
{
	int heap = rte_malloc_heap_get_socket("huge");
	struct rte_mempool *pool = rte_pktmbuf_pool_create("huge", 12288, 256, 0, RTE_MBUF_DEFAULT_BUF_SIZE, heap);
	if (!pool)
		return rte_errno;
	if (rte_eth_dev_stop(PORT) || rte_eth_rx_queue_setup(PORT, 0, 4096, SOCKET_ID_ANY, NULL, pool) || rte_eth_dev_start(PORT))
		return EIO;
	return 0;
}

int bench_port_attach(struct bench_tape *tape)
{
	int failure = use_huge_pages();
	if (failure)
		return failure;
	return rte_eth_add_rx_callback(PORT, 0, play, tape) && rte_eth_add_tx_callback(PORT, 0, show, tape) ? 0 : rte_errno;
}
