/* What the vector stage and the integer stage of `lower_types` have in common.

   A stage walks the blocks in reverse postorder, so it meets each value before its users, phis
   aside. It gives a value of an unwanted type an `Entry`, which lists the new nodes that stand for
   it, and retires the old node. Retired nodes stay in place until the stage ends, so that users can
   still name them. Phis get their operands last, when every value has its entry. */
#ifndef LDAG_LOWER_REWRITER_H
#define LDAG_LOWER_REWRITER_H

#include "core/graph/build.h"
#include "core/graph/module.h"

/* A value may be held in several forms at once, whose meaning is the stage's. */
enum { FORM_COUNT = 3 };

typedef struct Form {
  const NodeId *parts; /* NULL until someone asks for it. */
  BlockId block;       /* Usable in the blocks that this one dominates. */
} Form;

typedef struct Entry {
  Form forms[FORM_COUNT];
} Entry;

typedef struct NodeList {
  const NodeId *items;
  uint32_t count;
} NodeList;

typedef struct PendingPhi {
  NodeId old;
  NodeList phis;
  unsigned form;
} PendingPhi;

typedef LIST(Part) PartList;
typedef struct Rewriter Rewriter;

typedef struct Stage {
  /* Appends the parts that stand for one part of a signature. */
  void (*split)(const Function *function, const Part *part, PartList *parts);
  /* The values of those parts, made at the cursor from an old value. */
  const NodeId *(*pass)(Rewriter *rewriter, NodeId value, const Part *part);
  /* The reverse: defines the old value. */
  void (*receive)(Rewriter *rewriter, NodeId old, const Part *part, const NodeId *values,
                  bool is_result);
  /* What the new phis take for an old value, made at the cursor. */
  const NodeId *(*incoming)(Rewriter *rewriter, NodeId value, const PendingPhi *phi);
  bool replaces_vectors; /* Even those whose type stays. */
} Stage;

struct Rewriter {
  Function *function;
  const Stage *stage;
  SignatureId old_signature;
  NodeId new_return;  /* The last one made, which the walk may yet meet. */
  IndexList entry_of; /* By node: 0 if it stays, else 1 or more. */
  LIST(Entry) entries;
  IndexList retired;
  LIST(PendingPhi) phis;
  NodeId *pool, *pool_end;
};

void rewriter_begin(Rewriter *rewriter, Function *function, const Stage *stage);
/* Completes the phis and removes the retired nodes. */
void rewriter_end(Rewriter *rewriter);

/* Room that lasts as long as the function's scratch arena. */
NodeId *rewriter_array(Rewriter *rewriter, uint32_t count);
const NodeId *rewriter_single(Rewriter *rewriter, NodeId node);

static inline bool rewriter_is_retired(const Rewriter *rewriter, NodeId node) {
  return node < rewriter->entry_of.count && rewriter->entry_of.items[node];
}
/* Of a node that was given a form. Valid until the next one is. */
static inline Entry *rewriter_entry(const Rewriter *rewriter, NodeId node) {
  return &rewriter->entries.items[rewriter->entry_of.items[node]];
}

void rewriter_retire(Rewriter *rewriter, NodeId node);
/* Removes a node whose users can take `value` as it is. */
void rewriter_replace(Rewriter *rewriter, NodeId node, NodeId value);
/* Retires the node if it is not yet, and records a form that holds wherever the node does. */
void rewriter_define(Rewriter *rewriter, NodeId node, unsigned form, const NodeId *parts);
/* The form, if it may be used at the cursor. */
const NodeId *rewriter_find(const Rewriter *rewriter, NodeId node, unsigned form);

/* Another form of a value is made between these two calls: at the cursor, or beside the value if
   that keeps the work out of a loop. The first returns the cursor, which the second restores. */
NodeId rewriter_begin_form(Rewriter *rewriter, NodeId node);
void rewriter_end_form(Rewriter *rewriter, NodeId node, unsigned form, const NodeId *parts,
                       NodeId cursor);

/* Makes a phi of each type beside the old one. */
const NodeId *rewriter_split_phi(Rewriter *rewriter, NodeId old, unsigned form, const Type *types,
                                 uint32_t count);

/* signature.c */

SignatureId rewriter_signature(Rewriter *rewriter, SignatureId old);
/* Gives the function the signature `lowered`, which came from `rewriter_signature`. */
void rewriter_parameters(Rewriter *rewriter, SignatureId lowered);
void rewriter_call(Rewriter *rewriter, NodeId call, SignatureId lowered);
void rewriter_return(Rewriter *rewriter, NodeId ret);

#endif
