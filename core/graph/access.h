/* Memory accesses: the attribute that describes one, and facts about pairs of them. */
#ifndef LDAG_GRAPH_ACCESS_H
#define LDAG_GRAPH_ACCESS_H

#include "core/graph/graph.h"

/* Anything but `ORDERING_NONE` goes with `FLAG_ATOMIC`. */
typedef enum Ordering {
  ORDERING_NONE,
  ORDERING_UNORDERED,
  ORDERING_MONOTONIC,
  ORDERING_ACQUIRE,
  ORDERING_RELEASE,
  ORDERING_ACQUIRE_RELEASE,
  ORDERING_SEQUENTIAL
} Ordering;

enum { MAX_ALIAS_TAG = 511 };
/* A `memcpy`, `memmove` or `memset` that is not to become a call. */
enum { ACCESS_INLINE = 1 << 13 };

/* `bits` is the width of one lane in memory. */
static inline uint32_t access_make(unsigned bits, unsigned alignment_log2, Ordering ordering) {
  return bits | alignment_log2 << 14 | (uint32_t)ordering << 20;
}
static inline unsigned access_bits(uint32_t access) { return access & 0x1fff; }
static inline unsigned access_alignment_log2(uint32_t access) { return access >> 14 & 63; }
static inline Ordering access_ordering(uint32_t access) { return (Ordering)(access >> 20 & 7); }
/* The type that memory is accessed as: an index into `Module.alias_tags`, or 0 for any. */
static inline uint32_t access_tag(uint32_t access) { return access >> 23; }
/* To be added to an access that has none. */
static inline uint32_t access_of_tag(uint32_t tag) { return tag << 23; }
static inline uint32_t access_with_alignment(uint32_t access, unsigned alignment_log2) {
  return access ^ access_make(0, access_alignment_log2(access) ^ alignment_log2, ORDERING_NONE);
}
/* The access to `bits` per lane at `offset` bytes into another. It has no tag. */
uint32_t access_part(uint32_t access, int64_t offset, unsigned bits);

static inline bool access_is_plain(const Node *node) {
  return !(node->flags & (FLAG_VOLATILE | FLAG_ATOMIC));
}

/* The address of a load, store or atomic operation that is not selected yet; else 0. */
NodeId access_address(const Function *function, NodeId node);
/* How many bytes such a node touches. */
uint32_t access_bytes(const Function *function, NodeId node);
/* Strips constant offsets from an address and adds them to `*offset`. */
NodeId address_base(const Function *function, NodeId address, int64_t *offset);
/* Whether `to` is a known number of bytes after `from`. Each is an address. */
bool address_distance(const Function *function, NodeId from, NodeId to, int64_t *distance);
/* Whether two nodes may touch a common byte. True for anything that is not understood. */
bool access_may_alias(const Function *function, NodeId first, NodeId second);
/* The nearest effect before the node in its block, or 0 if there is none within a bounded walk. It
   skips lifetime markers: what a local held before one will do for what it holds after. */
NodeId access_previous_effect(const Function *function, NodeId node);
/* Whether the plain load or store `access` could be done just before `place`, in the same block,
   with the same outcome. The `ignored` nodes do not count as obstacles. The walk is bounded. */
bool access_can_move(const Function *function, NodeId access, NodeId place, const NodeId *ignored,
                     uint32_t ignored_count);

#endif
