/* One function as an SSA graph: its storage, and the edits that keep it consistent.

   Nodes sit in one array and name each other by index. A placed node belongs to a block's ordered
   list; a floating one (a constant or an address) has no block and exists once per function. Every
   operand is a `Use`, linked into the user list of its value, so a replacement takes effect at
   once. Floating nodes count their uses and keep no list.

   Memory order is the order of the list. Nodes with the same `state` are in one block with no
   effect between them; an effect has the state that it reads.

   The arrays move as they grow: a `Node *` or `Block *` is valid until the next one is made. */
#ifndef LDAG_GRAPH_GRAPH_H
#define LDAG_GRAPH_GRAPH_H

#include "core/graph/location.h"
#include "core/graph/opcode.h"
#include "core/graph/type.h"
#include "core/support/arena.h"

/* In each of these, 0 means none. The entry is block 1, and has no predecessors. */
typedef uint32_t NodeId;
typedef uint32_t UseId;
typedef uint32_t BlockId;
enum { ENTRY_BLOCK = 1, MAX_OPERANDS = (1 << 24) - 1 };

#define SHARE_NOTHING UINT32_MAX

enum {
  MARK_VISITED = 1,
  MARK_QUEUED = 2,
  MARK_KNOWN = 4,
  MARK_TO_INLINE = 8,
  MARK_AFTER_CALL = 16
};

typedef struct Node {
  uint16_t op, flags;
  Type type;
  union {
    struct {
      UseId first;        /* Operand n is the use `first + n`. */
      uint32_t attribute; /* See lua/ldag/opcodes.lua, and access.h. */
    };
    uint64_t bits; /* Of a `const`; above 64 bits, its index in `Function.words`. */
  };
  union {
    struct {
      uint32_t count : 24, marks : 8;
    };
    uint32_t count_and_marks;
  };
  uint32_t use_count;
  UseId first_use;
  BlockId block;
} Node;

typedef struct Use {
  NodeId value, user;
  UseId next, previous; /* Among the uses of `value`. */
} Use;

/* A removed node keeps its links, so that a walk can step past it. */
typedef struct Place {
  NodeId previous, next;
  uint32_t position; /* Never falls along a block. A new node has that of the node after it. */
  uint32_t state;
} Place;

/* `index` is where the other block lists this same edge. Two blocks may have several edges. */
typedef struct Edge {
  BlockId block;
  uint32_t index;
} Edge;
typedef LIST(Edge) EdgeList;

typedef struct Block {
  NodeId first, last; /* Phis come first, and a finished block ends in a terminator. */
  EdgeList predecessors, successors;
  uint32_t state; /* For a node added at the very end. */
  bool address_taken;
  bool computes_jump; /* From the calling convention on: it ends in an `indirectbr`. */
  bool cold;          /* A hint from the source. */
  float odds; /* Of the first of two successors against the second, or 0 if they are unknown. */
  /* Set by `cfg_analyze`. */
  uint32_t rank; /* Index in `Function.order`. */
  BlockId dominator;
  uint32_t tree_entry, tree_exit; /* Of a walk over the dominator tree. */
  BlockId loop;                   /* Header of the innermost loop around it, perhaps itself. */
  BlockId outer_loop;             /* For a header: that of the next loop out. */
  uint32_t loop_depth;
} Block;

typedef enum SlotKind {
  SLOT_LOCAL,    /* The frame gives it an offset. */
  SLOT_UNUSED,   /* Promoted to values; takes no room. */
  SLOT_SPILL,    /* A local that the allocator made. */
  SLOT_CANARY,   /* A local that lies above all the others. */
  SLOT_INCOMING, /* At `offset` from the stack pointer as the caller had it before the call. */
  SLOT_OUTGOING  /* At `offset` from the stack pointer during a call. */
} SlotKind;

/* How likely a local is to be overrun. The likelier, the nearer it lies to the canary. */
typedef enum Exposure {
  EXPOSURE_NONE,
  EXPOSURE_ADDRESS, /* Its address is taken. */
  EXPOSURE_SMALL_ARRAY,
  EXPOSURE_LARGE_ARRAY,
  EXPOSURE_COUNT
} Exposure;

typedef struct Slot {
  uint64_t size;
  int64_t offset;
  /* In bytes, up to 65,535: the longest array in it, and the longest one of bytes. */
  uint16_t longest_array, longest_buffer;
  uint8_t kind, alignment_log2;
  uint8_t exposure; /* Set when a stack protector is lowered. */
} Slot;

/* For each index, the number of the successor to go to. */
typedef struct JumpTable {
  const uint32_t *entries;
  uint32_t count;
} JumpTable;

typedef struct Function Function;
/* Tries the build phase's rules. Returns what replaced the node, or 0. */
typedef NodeId (*BuildHook)(void *user, Function *function, NodeId node);

/* Which types that the target lacks may still be made, since their turn is yet to come. */
typedef enum Pending { PENDING_NONE, PENDING_INTEGERS, PENDING_ALL } Pending;

struct Function {
  Context *context;
  struct Module *module;
  const uint8_t *traits; /* By opcode: see `opcode_traits`. */
  Arena *arena;          /* Owns the arrays below. */
  Arena *scratch;        /* For passes, and for edges; lasts as long as this body does. */
  uint32_t symbol;       /* Its entry in the module. */
  uint32_t signature;    /* The symbol's, until types are made legal. */
  bool is_protected;     /* The stack protector has judged its slots, so no more may come. */
  bool types_legal;      /* From then on a pointer is an i64. */
  Pending pending;       /* While type legalization asks the lower rules. */

  LIST(Node) nodes;
  Place *places; /* Parallel to `nodes`. */
  uint32_t place_capacity;
  LIST(Use) uses;
  const struct Packed *packed; /* In place of those three: see pack.h. */
  LIST(Block) blocks;
  LIST(uint64_t) words;
  LIST(Slot) slots;
  LIST(JumpTable) jump_tables;
  IndexList order; /* Reachable blocks in reverse postorder, set by `cfg_analyze`. */
  bool edges_changed;
  uint32_t cfg_version;                  /* Rises with each new analysis. */
  const struct Frequencies *frequencies; /* Or NULL: see frequency.h. */
  uint32_t state_count;
  Locations locations;

  /* New nodes go before `cursor`, or at the very end of `cursor_block` if it is 0. */
  BlockId cursor_block;
  NodeId cursor;

  IndexList floating, shared; /* Hash tables of nodes, in `scratch`. */
  uint32_t share_from;        /* Nodes before this position are not shared; see `SHARE_NOTHING`. */
  LIST(struct KnownEntry) known;
  IndexList stack;   /* For walks that would recurse too deep. */
  IndexList orphans; /* Nodes that may be unused, for `graph_sweep`. */
  IndexList queue;   /* While `watching`: nodes that are new, or whose surroundings changed. */
  bool watching;

  /* What core/analysis/ has worked out, in `scratch`; NULL until a pass asks, and after it. */
  struct Objects *objects;
  struct MemorySsa *memory_ssa;
  IndexList relinked; /* While there are `objects`: the uses that have had a new value since. */

  /* See core/transform/inline.h. */
  IndexList to_inline;
  uint32_t growth;  /* The size of all that rules have asked to inline. */
  Function *callee; /* Room to unpack one in, or NULL. */

  BuildHook build_hook;
  void *build_user;
  const bool *build_wanted; /* By opcode: whether the hook has a rule for it. */

  struct AssemblyUse *assembly_uses; /* From 1, once types are legal. */
  uint32_t assembly_use_count;
  struct Frame *frame;             /* From the calling convention on. */
  struct MachineFunction *machine; /* Once registers are allocated. */
};

/* Everything that makes a node. `operands` must not point into the graph. */
typedef struct Draft {
  uint16_t op, flags;
  Type type;
  uint32_t attribute, count;
  const NodeId *operands;
} Draft;

/* Lifetime. An empty function has its entry block. */

void function_init(Function *function, struct Module *module, Arena *arena, Arena *scratch);
/* Empties it and keeps its arrays. */
void function_clear(Function *function);
/* Makes `to`, which is initialised or all zeros but for its arenas, a copy of `from`. */
void function_copy(Function *to, const Function *from);
/* The same with packed nodes. Gives the new number of each, or 0 if it is gone. */
const NodeId *function_pack(Function *to, const Function *from);
/* Frees most of a packed body, which cannot be copied afterwards. */
void function_release(Function *body);
/* Fails with `FILE:LINE:COLUMN: in @NAME: message`, at the function's definition. */
_Noreturn void function_fail(const Function *function, const char *format, ...) PRINTF_LIKE(2);

/* Reading. */

static inline Node *node_at(const Function *function, NodeId node) {
  return &function->nodes.items[node];
}
static inline Opcode node_op(const Function *function, NodeId node) {
  return node_at(function, node)->op;
}
static inline Type node_type(const Function *function, NodeId node) {
  return node_at(function, node)->type;
}
static inline NodeId node_operand(const Function *function, NodeId node, uint32_t index) {
  return function->uses.items[node_at(function, node)->first + index].value;
}
static inline NodeId node_next(const Function *function, NodeId node) {
  return function->places[node].next;
}
static inline NodeId node_previous(const Function *function, NodeId node) {
  return function->places[node].previous;
}
static inline Block *block_at(const Function *function, BlockId block) {
  return &function->blocks.items[block];
}

/* A store to the marks alone would stall the next load of the count. */
static inline void node_set_marks(Node *node, unsigned marks) {
  node->count_and_marks = (Node){.count = node->count, .marks = marks}.count_and_marks;
}

static inline bool function_has_locations(const Function *function) {
  return UNLIKELY(function->locations.of_nodes.count);
}
static inline LocationId node_location(const Function *function, NodeId node) {
  return function_has_locations(function) ? function->locations.of_nodes.items[node] : 0;
}
static inline const SourceLocation *location_record(const Function *function, LocationId location) {
  return &function->locations.table.items[location];
}

static inline bool node_is_floating(const Function *function, NodeId node) {
  return opcode_is_floating(node_op(function, node));
}
/* The `TRAIT_` bits, selected or not. */
static inline unsigned opcode_traits(const Function *function, Opcode op) {
  return function->traits[op];
}
/* The same with these flags: a volatile or atomic load is an effect. */
static inline unsigned flagged_traits(const Function *function, Opcode op, unsigned flags) {
  return opcode_traits(function, op) | (flags & (FLAG_VOLATILE | FLAG_ATOMIC) ? TRAIT_EFFECT : 0);
}
static inline unsigned node_traits(const Function *function, NodeId node) {
  return flagged_traits(function, node_op(function, node), node_at(function, node)->flags);
}
/* Of two nodes of one block. False where the answer would take a long walk. */
bool node_comes_before(const Function *function, NodeId first, NodeId second);

/* The body may remove the current node, and no other. */
#define FOR_EACH_NODE(function, block, node)                                                       \
  for (NodeId node = block_at(function, block)->first; (node); (node) = node_next(function, node))

/* The body must not change the uses of `node`. */
#define FOR_EACH_USE(function, node, use)                                                          \
  for (UseId use = node_at(function, node)->first_use; (use);                                      \
       (use) = (function)->uses.items[use].next)

/* Where new nodes go. */

static inline void graph_insert_before(Function *function, NodeId node) {
  function->cursor_block = node_at(function, node)->block;
  function->cursor = node;
}
/* After the node, and after the phis and other leading nodes that follow it. */
void graph_insert_after(Function *function, NodeId node);
/* Before the terminator, if the block has one. */
void graph_insert_at_end(Function *function, BlockId block);

/* Editing. Constructors that fold and share are in build.h. */

/* Adds exactly this placed node, unchecked. An operand may be 0 until it is set. */
NodeId graph_append(Function *function, const Draft *draft);
/* Adds a node with no block. constant.h has the constructors that keep such nodes unique. */
NodeId graph_add_floating(Function *function, const Draft *draft);
/* A node with no block and a user list, to be replaced once its value is known. */
NodeId graph_placeholder(Function *function, Type type);
/* A phi at the top of the block, with `count` operands that are all 0. */
NodeId graph_phi(Function *function, BlockId block, Type type, uint32_t count);
void graph_set_operand(Function *function, NodeId node, uint32_t index, NodeId value);
/* Adds an operand at the end, in amortised constant time. */
void graph_add_operand(Function *function, NodeId node, NodeId value);
/* The last operand takes its place. */
void graph_remove_operand(Function *function, NodeId node, uint32_t index);
void graph_set_flags(Function *function, NodeId node, unsigned flags);
/* Makes a placed node into another with the same value, which is an effect only if it was one. */
void graph_recast(Function *function, NodeId node, const Draft *draft);
/* Only for a node that should not inherit one: see location.h. */
static inline void graph_set_location(Function *function, NodeId node, LocationId location) {
  if (function_has_locations(function)) function->locations.of_nodes.items[node] = location;
}
/* Moves a node that is no effect to the cursor. */
void graph_move(Function *function, NodeId node);

/* Every user of `old` uses `value` instead, but for `value` itself. `old` stays until it is swept
   or removed. One value must not turn into several, so an `undef` for more than one use becomes
   zero; so does any `undef` or `poison` once types are legal. */
void graph_replace(Function *function, NodeId old, NodeId value);
/* Removes a node without users, effect or not. Its operands stay until they are swept. */
void graph_remove(Function *function, NodeId node);
/* Removes the nodes that were made or lost a user since the last sweep and are now unused. Until
   then, a node that its maker still holds is safe. */
void graph_sweep(Function *function);
/* Removes all that no effect depends on, cycles of phis included. */
void graph_remove_dead(Function *function);
/* Gives the block's nodes rising positions, and joins states that no effect parts any more. */
void graph_renumber(Function *function, BlockId block);

/* While `watching`: queues a node that has been visited, to be looked at again. */
void graph_touch(Function *function, NodeId node);
/* Makes room for `count` more nodes. */
void graph_reserve(Function *function, uint32_t count);

/* Returns the slot's index, which `graph_frame_slot` makes an address of. */
uint32_t graph_add_slot(Function *function, SlotKind kind, uint64_t size, unsigned alignment_log2,
                        int64_t offset);

#endif
