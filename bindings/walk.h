/* A walk is Lua's view of one function: the graph object, and the nodes, blocks and loops that come
   from it. Visitors, walkers, passes and the builder all have one, and differ only in its mode.

   An object holds a number and leads to its walk, never into the graph. When the walk is over that
   link is cut, so a stale object is always noticed. */
#ifndef LDAG_BINDINGS_WALK_H
#define LDAG_BINDINGS_WALK_H

#include "bindings/bindings.h"
#include "core/match/plan.h"
#include "core/transform/editor.h"

typedef enum WalkMode {
  WALK_READS,
  /* A walker begins so: see transaction.c. An edit that cannot be undone turns it into the next. */
  WALK_PLANS,
  WALK_EDITS, /* Each edit is made at once: see core/transform/editor.h. */
  WALK_BUILDS /* The same, in a body that stays in its module, for as long as that lives. */
} WalkMode;

typedef struct MadeNode {
  NodeId anchor; /* The old node that it stands before; 0 for a floating node. */
  bool wanted;   /* It is the result, or replaces a node. */
  bool swap;     /* A branch that exchanges the two successors. */
} MadeNode;

/* A new access, and an old one that it replaces. */
typedef struct AccessReplacement {
  NodeId access, old;
} AccessReplacement;

typedef struct Walk {
  LuaBackend *backend;
  Function *function;
  Phase phase;
  WalkMode mode;
  NodeId root; /* Where a pattern has matched, or 0. */

  struct Handle *graph;
  int objects; /* In the registry: a table of the objects made so far, so that each exists once. */

  /* While it plans. */
  NodeId anchor; /* New nodes go before this old one. */
  NodeId home;   /* The anchor at the start. */
  uint32_t first_queued;
  NodeId first_made; /* Nodes from this one on are new. */
  LIST(MadeNode) made;
  LIST(Replacement) replacements;
  LIST(AccessReplacement) accesses;

  /* While it edits or builds. */
  Editor editor;
  bool damaged; /* An edit ran out of memory half way. */
  LuaModule *owner;
  uint64_t listed_at; /* The owner's `check_count` when the body was last put on its list. */

  struct Walk *next; /* Among the bodies that one call of Lua has opened. */
} Walk;

/* objects.c */

typedef struct HandleKind {
  const char *type; /* The name of its metatable. */
  unsigned space;   /* Among the keys of `Walk.objects`. */
} HandleKind;

extern const HandleKind graph_kind, node_kind, block_kind, loop_kind, variable_kind;

typedef struct Handle {
  const HandleKind *kind;
  struct Handle *graph; /* Its one user value keeps that alive. */
  Walk *walk;           /* In a graph's, until the walk is over. */
  uint32_t id;
  Type type; /* Of a variable. */
} Handle;

/* The user values of a graph. */
enum { GRAPH_OBJECTS = 1, GRAPH_FIELDS };

/* Makes the graph object and pushes it. `walk_leave` is due once this has been called. */
void walk_enter(lua_State *state, Walk *walk);
void walk_leave(lua_State *state, Walk *walk);
/* Pushes a graph object with a walk that lasts as long as itself. */
Walk *walk_push_lasting(lua_State *state);

/* Node 0 and block 0 are nil. */
void walk_push_object(lua_State *state, const Walk *walk, const HandleKind *kind, uint32_t id);
static inline void walk_push_node(lua_State *state, const Walk *walk, NodeId node) {
  walk_push_object(state, walk, &node_kind, node);
}
static inline void walk_push_block(lua_State *state, const Walk *walk, BlockId block) {
  walk_push_object(state, walk, &block_kind, block);
}
void walk_push_graph(lua_State *state, const Walk *walk);
/* A table that also serves as its own iterator. */
void walk_push_list(lua_State *state);
void walk_append(lua_State *state, const Walk *walk, const HandleKind *kind, uint32_t id);

/* NULL for anything else. */
const Handle *walk_test(lua_State *state, int index, const HandleKind *kind);
/* The walk of a live object of that kind, whose number goes to `id`. */
Walk *walk_check_object(lua_State *state, int index, const HandleKind *kind, uint32_t *id);
Walk *walk_check_graph(lua_State *state, int index);
/* These also insist that the object belongs to this walk. */
uint32_t walk_check_member(lua_State *state, const Walk *walk, int index, const HandleKind *kind);
static inline NodeId walk_check_node(lua_State *state, const Walk *walk, int index) {
  return walk_check_member(state, walk, index, &node_kind);
}
static inline BlockId walk_check_block(lua_State *state, const Walk *walk, int index) {
  return walk_check_member(state, walk, index, &block_kind);
}
/* The numbers of a list of such objects. The copy stays on the stack. */
uint32_t *walk_check_list(lua_State *state, const Walk *walk, int index, const HandleKind *kind,
                          uint32_t *count);

/* Core work, whose failure is raised at the line of the script. */
void walk_run(lua_State *state, Walk *walk, void (*work)(void *data), void *data);
/* Raises an error unless the graph at index 1 can be changed. */
Walk *walk_check_writable(lua_State *state);
/* The same for an edit that is made at once. */
Walk *walk_check_editor(lua_State *state);
/* Before a question about dominators or loops. */
void walk_survey(lua_State *state, Walk *walk);
/* Pushes the node in the notation of the rule language, or the whole function for node 0. */
const char *walk_push_description(lua_State *state, const Walk *walk, NodeId node, unsigned depth);
/* Gives objects of the kind an `__index`, whose upvalue is the table on top of the stack. */
void walk_set_index(lua_State *state, const HandleKind *kind, lua_CFunction index);
void walk_open_objects(lua_State *state);

/* misuse.c */

/* Like `luaL_error`, but at the line that called the package, however deep this is found. */
_Noreturn void misuse_raise(lua_State *state, const char *format, ...);
/* Pushes a few words for any value. */
const char *misuse_describe(lua_State *state, int index);
/* Pushes a field of one of the package's modules. */
void misuse_require(lua_State *state, const char *module, const char *field);
/* The table at `given` has a key that the table on top of the stack lacks. */
_Noreturn void misuse_unknown_key(lua_State *state, int given, const char *subject);
/* Raises an error unless the value is a table with only positions. */
void misuse_check_list(lua_State *state, int index, const char *what);
/* Raises an error for options after the last argument. */
void misuse_check_surplus(lua_State *state, int last);

/* walker.c */

/* `MatcherHost.walk` and `Backend.run_script`. */
NodeId walk_run_walker(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       const Capture *captures, uint32_t count);
void walk_run_script(void *user, const ScriptRun *run);
/* The engine's hooks of the same names. They pass a graph that can only be read. */
void walk_before_firing(void *user, Function *function, uint32_t rule, Phase phase, NodeId root);
void walk_after_firing(void *user, Function *function, uint32_t rule, Phase phase, NodeId root,
                       NodeId result);
void walk_miss(void *user, Function *function, Phase phase, NodeId root, const Miss *miss);
/* Calls the function that is in the registry under `visitor` with the graph. */
void walk_run_visitor(LuaBackend *backend, Function *function, Phase phase, int visitor);
/* Pushes the graph of another function, which lasts until the running call of Lua returns. */
void walk_push_body(lua_State *state, LuaBackend *backend, SymbolId symbol);
/* That of a body which the running call has opened, or NULL. */
Walk *walk_find_body(const LuaBackend *backend, SymbolId symbol);

/* node.c, block.c and graph.c each add the methods of their subject. */
void walk_open_node(lua_State *state);
void walk_open_block(lua_State *state);
void walk_open_graph(lua_State *state);
void walk_append_nodes(lua_State *state, const Walk *walk, BlockId block);

/* operands.c */

/* Whether the value is meant as a type: a string, or a layout of the builder. */
bool walk_is_type(lua_State *state, int index);
Type walk_check_type(lua_State *state, int index);
/* A generic operation, or `$name` for an instruction of the target; 0 if there is none. */
Opcode walk_find_opcode(const Function *function, const char *name);
/* Void for a constant, which takes its type from its place. */
Type walk_own_type(lua_State *state, const Walk *walk, int index);
/* The type of a constant whose place does not say; void for anything else. */
Type walk_natural_type(lua_State *state, int index);
/* A node, the address of a symbol, or a constant of that type. The type is not checked otherwise.
 */
NodeId walk_check_value(lua_State *state, Walk *walk, int index, Type type);
/* Takes "undef", "poison" and wide integers in hexadecimal too. */
NodeId walk_check_constant(lua_State *state, Walk *walk, int index, Type type);

/* construct.c, edit.c, flow.c and unwind.c each add their methods to the table on top of the stack.
 */
void walk_add_constructors(lua_State *state);
void walk_add_edits(lua_State *state);
void walk_add_flow(lua_State *state);
void walk_add_unwinding(lua_State *state);
/* Adds what lua/ldag/builder builds on to the table of `ldag.core`. */
void walk_add_primitives(lua_State *state);
/* Pushes the method that makes this operation or instruction, unless it has none. */
bool walk_push_constructor(lua_State *state, const Walk *walk, const char *name);
/* Makes the operation from the arguments that begin at `first`, and pushes it. */
int walk_construct(lua_State *state, Walk *walk, Opcode op, int first);

/* source.c */

void walk_add_source(lua_State *state);
/* Two primitives, and `node:location()`. */
int walk_describe_type(lua_State *state);
int walk_declare(lua_State *state);
int walk_node_location(lua_State *state);

/* transaction.c. These are core work, and fail where a change would break the graph. */

static inline bool walk_made(const Walk *walk, NodeId node) {
  return walk->mode == WALK_PLANS && node >= walk->first_made;
}
void transaction_begin(Walk *walk);
/* The first old node from this one on before which a node may go, or 0. */
NodeId transaction_anchor_at(const Walk *walk, NodeId node);
NodeId transaction_add_phi(Walk *walk, BlockId block, Type type);
/* Checks a node as a rule's result is checked. Adds it before the anchor, or folds it. */
NodeId transaction_add(Walk *walk, const Draft *draft, const Options *options);
/* Sets an operand of a phi that the walker made. */
void transaction_set_incoming(Walk *walk, NodeId phi, uint32_t index, NodeId value);
void transaction_replace(Walk *walk, NodeId old, NodeId value);
/* Makes the changes. Returns what `MatcherHost.walk` does. */
NodeId transaction_commit(Walk *walk);
void transaction_abandon(Walk *walk);
/* Makes the changes so far, but for the root's replacement, and goes on in `WALK_EDITS`. */
void transaction_end(Walk *walk);

#endif
