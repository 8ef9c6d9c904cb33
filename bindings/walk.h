/* One call of a walker or a visitor, and the graph, block and node objects that it sees.

   An object holds a number and the serial of its walk, never a pointer into the graph. Once the
   walk is over no running walk has that serial, so a stale object is always noticed.

   A walker's nodes are added exactly as asked: nothing is shared and no rule runs, so no old node
   changes. Only when the walker returns are they simplified and its replacements made. If it gives
   up they are removed again. */
#ifndef LDAG_BINDINGS_WALK_H
#define LDAG_BINDINGS_WALK_H

#include "bindings/bindings.h"
#include "core/match/plan.h"

#define NODE_TYPE "ldag.node"
#define BLOCK_TYPE "ldag.block"
#define GRAPH_TYPE "ldag.graph"

typedef struct MadeNode {
  NodeId anchor; /* The old node that it stands before; 0 for a floating node. */
  bool wanted;   /* It is the result, or replaces a node. */
  bool swap;     /* A branch that exchanges the two successors. */
} MadeNode;

/* A new access, and an old one that it replaces. */
typedef struct Succession {
  NodeId heir, old;
} Succession;

typedef struct Walk {
  struct Walk *outer;
  struct Walks *walks;
  uint64_t serial;
  int objects; /* In the registry: a table of the objects made so far, so that each exists once. */

  LuaBackend *backend;
  Function *function;
  Phase phase;
  NodeId root;   /* 0 for a visitor, which may only read. */
  NodeId anchor; /* New nodes go before this old one. */
  NodeId home;   /* The anchor at the start. */
  uint32_t first_queued;

  NodeId first_made; /* Nodes from this one on are new. */
  LIST(MadeNode) made;
  LIST(Replacement) replacements;
  LIST(Succession) successions;
} Walk;

/* There is one of these for each Lua state, and it lasts as long. */
typedef struct Walks {
  Walk *innermost;
  uint64_t serial;
} Walks;

/* walker.c */

/* `MatcherHost.walk`. */
NodeId walk_run_walker(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       const Capture *captures, uint32_t count);
/* The engine's hooks of the same names. They pass a graph that can only be read. */
void walk_before_firing(void *user, Function *function, uint32_t rule, Phase phase, NodeId root);
void walk_after_firing(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       NodeId result);
void walk_miss(void *user, Function *function, Phase phase, NodeId root, const Miss *miss);
/* Calls the function that is in the registry under `visitor` with the graph. */
void walk_run_visitor(LuaBackend *backend, Function *function, Phase phase, int visitor);

/* objects.c */

/* Node 0 and block 0 are nil. */
void walk_push_node(lua_State *state, const Walk *walk, NodeId node);
void walk_push_block(lua_State *state, const Walk *walk, BlockId block);
void walk_push_graph(lua_State *state, const Walk *walk);
/* A table that also serves as its own iterator. */
void walk_push_list(lua_State *state);
/* The walk of a live object of that type, whose number goes to `id`. */
Walk *walk_check_object(lua_State *state, int index, const char *type, uint32_t *id);
Walk *walk_check_graph(lua_State *state, int index);
/* These two also insist that the object belongs to this walk. */
NodeId walk_check_node(lua_State *state, const Walk *walk, int index);
BlockId walk_check_block(lua_State *state, const Walk *walk, int index);
Type walk_check_type(lua_State *state, int index);
/* A generic operation, or `$name` for an instruction of the target; 0 if there is none. */
Opcode walk_find_opcode(const Function *function, const char *name);
/* Pushes the node in the notation of the rule language, or the whole function for node 0. */
const char *walk_push_description(lua_State *state, const Walk *walk, NodeId node, unsigned depth);
void walk_open_objects(lua_State *state);

/* node.c and graph.c each add the methods of their subject. */
void walk_open_node(lua_State *state);
void walk_open_graph(lua_State *state);

/* construct.c */

/* Adds the methods that change the graph to the table on top of the stack. */
void walk_add_constructors(lua_State *state);
/* Pushes the method that makes this operation or instruction. */
void walk_push_constructor(lua_State *state, const char *name);
/* The node at `index`, or a constant of that type for a number or a boolean. */
NodeId walk_check_value(lua_State *state, Walk *walk, int index, Type type);

/* edit.c. These are core work, and fail where a change would break the graph. */

static inline bool walk_made(const Walk *walk, NodeId node) { return node >= walk->first_made; }
void edit_begin(Walk *walk);
/* The first old node from this one on before which a node may go, or 0. */
NodeId edit_anchor_at(const Walk *walk, NodeId node);
NodeId edit_add_phi(Walk *walk, BlockId block, Type type);
/* Checks a node as a rule's result is checked. Adds it before the anchor, or folds it. */
NodeId edit_add(Walk *walk, const Draft *draft, const Options *options);
/* Sets an operand of a phi that the walker made. */
void edit_set_incoming(Walk *walk, NodeId phi, uint32_t index, NodeId value);
void edit_replace(Walk *walk, NodeId old, NodeId value);
/* Makes the changes. Returns what `MatcherHost.walk` does. */
NodeId edit_commit(Walk *walk);
void edit_abandon(Walk *walk);

#endif
