// The parts of rte_acl that are macros and layouts. acl.rs has the same structures.

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include <rte_acl.h>
#include <rte_errno.h>
#include <rte_malloc.h>
#include <rte_vect.h>

#define HEAP "huge"
#define HEAP_BYTES (4ul << 30)
#define HUGE_PAGE (2ul << 20)

// The protocol, two IPv6 addresses in words, and two ports.
#define MAX_FIELDS 11

// One of 4 bytes is a part of an address, and takes a prefix. The others take a range.
struct bench_field {
	uint32_t offset;
	uint8_t size;
	// Fields that a trie reads together share a word.
	uint8_t word;
};

// The least and greatest value of each field.
struct bench_rule {
	uint32_t bounds[MAX_FIELDS][2];
	uint32_t index;
};

RTE_ACL_RULE_DEF(acl_rule, MAX_FIELDS);

// Lets rte_acl use AVX-512, and makes a heap for it and the port on transparent huge pages, which --no-huge memory is not.
int bench_acl_start(void)
{
	int failure = rte_vect_set_max_simd_bitwidth(RTE_VECT_SIMD_512);
	if (failure)
		return -failure;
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

static struct rte_acl_field value(struct bench_field field, const uint32_t bounds[2])
{
	switch (field.size) {
	case 1:
		return (struct rte_acl_field){.value.u8 = bounds[0], .mask_range.u8 = bounds[1]};
	case 2:
		return (struct rte_acl_field){.value.u16 = bounds[0], .mask_range.u16 = bounds[1]};
	default:
		return (struct rte_acl_field){
			.value.u32 = bounds[0], .mask_range.u32 = 32 - __builtin_popcount(bounds[0] ^ bounds[1])};
	}
}

int bench_acl_build(const struct bench_rule *rules, uint32_t count, const struct bench_field *fields,
	uint32_t field_count, size_t max_size, struct rte_acl_ctx **context)
{
	static unsigned built;
	char name[RTE_ACL_NAMESIZE];
	snprintf(name, sizeof name, "bench%u", built++);
	*context = rte_acl_create(&(struct rte_acl_param){.name = name, .socket_id = rte_malloc_heap_get_socket(HEAP),
		.rule_size = RTE_ACL_RULE_SZ(field_count), .max_rule_num = count});
	if (!*context)
		return ENOMEM;

	struct rte_acl_config config = {.num_categories = 1, .num_fields = field_count, .max_size = max_size};
	for (uint32_t at = 0; at < field_count; at++) {
		config.defs[at] = (struct rte_acl_field_def){
			.type = fields[at].size == 4 ? RTE_ACL_FIELD_TYPE_MASK : RTE_ACL_FIELD_TYPE_RANGE,
			.size = fields[at].size, .field_index = at, .input_index = fields[at].word, .offset = fields[at].offset};
	}
	for (const struct bench_rule *rule = rules; rule < rules + count; rule++) {
		struct acl_rule added = {.data = {
			.category_mask = 1, .priority = RTE_ACL_MAX_PRIORITY - rule->index, .userdata = rule->index + 1}};
		for (uint32_t at = 0; at < field_count; at++)
			added.field[at] = value(fields[at], rule->bounds[at]);
		int failure = rte_acl_add_rules(*context, (struct rte_acl_rule *)&added, 1);
		if (failure)
			return -failure;
	}
	return -rte_acl_build(*context, &config);
}
