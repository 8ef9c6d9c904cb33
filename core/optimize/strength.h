/* Strength reduction of the addresses in a simple loop.

   An access whose address is affine in the counters belongs to a group, with those that lie a small
   constant away. Each group is reached in one of three ways:

     by a counter     base + counter * scale + offset, where the target can address that
     by a pointer     pointer + offset, with a new counter for the pointer
     by its leader    base + pointer + offset, with the pointer of a group that moves alike

   strength_plan.c chooses among them, and strength.c rewrites the loop. Both work modulo 2^64 and
   make no promise about wrapping, so the addresses stay what they were. Code after the loop that
   wants a counter's last value gets it from the stepped one. */
#ifndef LDAG_OPTIMIZE_STRENGTH_H
#define LDAG_OPTIMIZE_STRENGTH_H

#include "core/analysis/induction.h"
#include "core/graph/builtin.h"

enum {
  STRENGTH_MOST_NODES,
  STRENGTH_SHORT_ROUNDS,    /* A loop that is sure to end so soon is left alone. */
  STRENGTH_USUAL_ROUNDS,    /* So many must pay for the code in front of the loop. */
  STRENGTH_SPARE_REGISTERS, /* So many are not to be held through the loop. */
  /* What an access can do. */
  STRENGTH_REACH,         /* Add an offset up to this. */
  STRENGTH_SCALED_REACH,  /* Add its own size up to so many times. */
  STRENGTH_LARGEST_SCALE, /* Add an index times a power of two up to this; with 0, no index. */
  STRENGTH_SIZE_SCALES,   /* Add one times its own size. */
  STRENGTH_INDEX_OFFSET,  /* Add both an index and an offset. */
  STRENGTH_UPDATE_REACH   /* Add a step up to this to its base, and keep the sum there. */
};

enum { MAX_GROUPS = 24 };

typedef enum Way { BY_COUNTER, BY_POINTER, BY_LEADER } Way;

typedef struct Group {
  Affine address; /* Of its first access. */
  NodeId anchor;  /* An access that every round runs, and its offset in the group; or 0. */
  int64_t anchor_offset;
  int64_t step;   /* 0 if it is not constant. */
  uint32_t bytes; /* Of each of its accesses, or 0 if they differ. */
  bool has_offsets;
  Way way;
  struct Group *leader;
  /* Once it is made: the invariant part of its address, or its pointer's first value. */
  NodeId base, pointer, next;
  int64_t bias; /* The offset of its first access from that. */
} Group;

typedef struct GroupedAccess {
  NodeId node;
  Group *group;
  int64_t offset; /* From the first of its group. */
} GroupedAccess;

typedef struct Reduction {
  const PassRun *pass;
  Function *function;
  SimpleLoop loop;
  Group groups[MAX_GROUPS];
  uint32_t group_count;
  LIST(GroupedAccess) accesses;
  struct Release *releases; /* By node, for the plan. */
  /* By counter: no other use keeps it alive, and the plan does without it. */
  bool can_drop[MAX_COUNTERS], drops[MAX_COUNTERS];
  BlockId exit;  /* Made for what is worked out after the loop, or 0. */
  Group *tester; /* The group whose pointer the loop's test is to compare, or NULL. */
} Reduction;

/* Groups the accesses and gives each group its way. False if that would not pay. */
bool strength_plan(Reduction *reduction);

/* Whether the group's anchor can step its pointer. */
static inline bool group_updates(const Reduction *reduction, const Group *group) {
  int64_t reach = (int64_t)reduction->pass->settings[STRENGTH_UPDATE_REACH];
  return group->anchor && group->step && group->step <= reach && group->step >= -reach &&
         !type_is_vector(node_type(reduction->function,
                                   node_op(reduction->function, group->anchor) == OP_STORE
                                       ? node_operand(reduction->function, group->anchor, 0)
                                       : group->anchor));
}

/* The counter that alone moves the group, by a constant multiple of itself; or NULL. */
static inline const Counter *group_counter(const Reduction *reduction, const Group *group) {
  const Terms *moving = &group->address.moving;
  if (moving->count != 1 || moving->items[0].factor) return NULL;
  return loop_counter_of(&reduction->loop, moving->items[0].value);
}

/* Whether its addresses are a counter plus a constant. */
static inline bool group_is_counter(const Reduction *reduction, const Group *group) {
  return group_counter(reduction, group) && group->address.moving.items[0].coefficient == 1 &&
         !group->address.fixed.count;
}

#endif
