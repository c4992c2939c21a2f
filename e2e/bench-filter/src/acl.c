// The parts of rte_acl that are macros and layouts. acl.rs has the same structures.

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include <rte_acl.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_malloc.h>

#define HEAP "acl"
#define HEAP_BYTES (4ul << 30)
#define HUGE_PAGE (2ul << 20)

enum { PROTOCOL, SOURCE, DESTINATION, SOURCE_PORT, DESTINATION_PORT, FIELDS };

// The least and greatest value of each field.
struct bench_rule {
	uint32_t bounds[FIELDS][2];
	uint32_t index;
};

RTE_ACL_RULE_DEF(acl_rule, FIELDS);

// Starts DPDK with no device, unless it has been started. Gives rte_acl a heap on transparent huge pages, which
// --no-huge memory is not.
int bench_acl_start(void)
{
	char *arguments[] = {"bench", "--no-pci", "--no-huge", "-m", "64", "--no-shconf", "--no-telemetry",
		"--force-max-simd-bitwidth=512", "--log-level=error"};
	if (rte_eal_init(RTE_DIM(arguments), arguments) < 0 && rte_errno != EALREADY)
		return rte_errno;
	void *memory = mmap(NULL, HEAP_BYTES + HUGE_PAGE, PROT_READ | PROT_WRITE,
		MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED)
		return errno;
	memory = RTE_PTR_ALIGN_CEIL(memory, HUGE_PAGE);
	if (madvise(memory, HEAP_BYTES, MADV_HUGEPAGE))
		return errno;
	if (rte_malloc_heap_create(HEAP) || rte_malloc_heap_memory_add(HEAP, memory, HEAP_BYTES, NULL, 0, HUGE_PAGE))
		return rte_errno;
	return 0;
}

size_t bench_acl_heap_used(void)
{
	struct rte_malloc_socket_stats heap = {0};
	rte_malloc_get_socket_stats(rte_malloc_heap_get_socket(HEAP), &heap);
	return heap.heap_allocsz_bytes;
}

static struct rte_acl_field field(int which, const uint32_t bounds[2])
{
	switch (which) {
	case PROTOCOL:
		return (struct rte_acl_field){.value.u8 = bounds[0], .mask_range.u8 = bounds[1]};
	case SOURCE:
	case DESTINATION:
		return (struct rte_acl_field){
			.value.u32 = bounds[0], .mask_range.u32 = 32 - __builtin_popcount(bounds[0] ^ bounds[1])};
	default:
		return (struct rte_acl_field){.value.u16 = bounds[0], .mask_range.u16 = bounds[1]};
	}
}

// `order` has the first field of each word that a trie reads after the protocol. The ports share a word.
int bench_acl_build(const struct bench_rule *rules, uint32_t count, const uint8_t order[3],
	const uint32_t offsets[FIELDS], size_t max_size, struct rte_acl_ctx **context)
{
	static unsigned built;
	char name[RTE_ACL_NAMESIZE];
	snprintf(name, sizeof name, "bench%u", built++);
	*context = rte_acl_create(&(struct rte_acl_param){.name = name, .socket_id = rte_malloc_heap_get_socket(HEAP),
		.rule_size = sizeof(struct acl_rule), .max_rule_num = count});
	if (!*context)
		return ENOMEM;

	struct rte_acl_config config = {.num_categories = 1, .num_fields = FIELDS, .max_size = max_size};
	int fields[FIELDS] = {PROTOCOL};
	for (int word = 0, at = 1; word < 3; word++) {
		fields[at++] = order[word];
		if (order[word] == SOURCE_PORT)
			fields[at++] = DESTINATION_PORT;
	}
	for (int at = 0, word = -1; at < FIELDS; at++) {
		int which = fields[at], is_address = which == SOURCE || which == DESTINATION;
		word += which != DESTINATION_PORT;
		config.defs[at] = (struct rte_acl_field_def){
			.type = is_address ? RTE_ACL_FIELD_TYPE_MASK : RTE_ACL_FIELD_TYPE_RANGE,
			.size = is_address ? 4 : which == PROTOCOL ? 1 : 2,
			.field_index = at, .input_index = word, .offset = offsets[which]};
	}
	for (const struct bench_rule *rule = rules; rule < rules + count; rule++) {
		struct acl_rule added = {.data = {
			.category_mask = 1, .priority = RTE_ACL_MAX_PRIORITY - rule->index, .userdata = rule->index + 1}};
		for (int at = 0; at < FIELDS; at++)
			added.field[at] = field(fields[at], rule->bounds[fields[at]]);
		int failure = rte_acl_add_rules(*context, (struct rte_acl_rule *)&added, 1);
		if (failure)
			return -failure;
	}
	return -rte_acl_build(*context, &config);
}
