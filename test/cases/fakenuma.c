// Stands in for libnuma on a machine of one node: it says that there are two, with the even and the odd processors.
#include <stddef.h>
#include <string.h>
#include <unistd.h>

struct bitmask { unsigned long size, *maskp; };
static unsigned long both[16] = {3}, none[16];
static struct bitmask all = {1024, both}, empty = {1024, none};
struct bitmask *numa_all_nodes_ptr = &all, *numa_nodes_ptr = &all;
unsigned long numa_all_nodes[16] = {3};

int numa_available(void) { return 0; }
int numa_max_node(void) { return 1; }
int numa_num_configured_nodes(void) { return 2; }
int numa_distance(int from, int to) { return from == to ? 10 : 20; }
int numa_bitmask_isbitset(struct bitmask *mask, unsigned bit) { return bit < 64 && (mask->maskp[0] >> bit & 1); }
int numa_bitmask_equal(struct bitmask *a, struct bitmask *b) { return a->maskp[0] == b->maskp[0]; }
struct bitmask *numa_get_membind(void) { return &all; }
struct bitmask *numa_get_run_node_mask(void) { return &all; }
struct bitmask *numa_get_interleave_mask(void) { return &empty; }
void numa_set_bind_policy(int strict) {}
void numa_set_preferred(int node) {}
void numa_tonode_memory(void *start, size_t size, int node) {}
void numa_interleave_memory(void *start, size_t size, void *nodes) {}
long numa_move_pages(void) { return -1; }

int numa_node_to_cpus(int node, unsigned long *buffer, int length) {
  memset(buffer, 0, length);
  for (long cpu = node; cpu < sysconf(_SC_NPROCESSORS_CONF); cpu += 2) buffer[cpu / 64] |= 1UL << cpu % 64;
  return 0;
}
