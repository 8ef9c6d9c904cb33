/* Where the target's declared convention puts arguments and results.

   The integer registers are a window of words. An argument lies in a register of its own kind, or
   in that window, or on the stack; one that is passed by value may run out of the window. */
#ifndef LDAG_LOWER_HOMES_H
#define LDAG_LOWER_HOMES_H

#include "core/target/convention.h"

enum { WORD_BYTES = 8 };

typedef struct Home {
  Register own;    /* Or `NO_REGISTER`. */
  bool is_copied;  /* The bytes that the part points to are passed. */
  uint64_t place;  /* Where it starts in the window; beyond that if it is not there. */
  uint64_t offset; /* Where it starts among the stack arguments, if any of it is there. */
  uint64_t size;
} Home;

typedef struct Homes {
  const ConventionRules *rules;
  Home *parts;
  unsigned used[BANK_COUNT];
  uint64_t window;      /* In bytes. */
  uint64_t stack_end;   /* Of the last argument there, in whole words. */
  uint64_t stack_bytes; /* What the caller provides. */
  unsigned alignment_log2;
} Homes;

Homes homes_of_arguments(Function *function, const Signature *signature);
/* The register of the next result, or `NO_REGISTER`. `used` counts by bank, from zeros. */
Register homes_next_result(const ConventionRules *rules, unsigned *used, Type type);

/* `Frame.target_data`. Each area is one slot, so that accesses to it are known to overlap. */
typedef struct CallState {
  Homes received;
  NodeId struct_return;
  uint32_t incoming_slot, outgoing_slot, saved_slot;
  bool has_incoming, has_outgoing;
} CallState;

/* The address at `offset` among the stack arguments of this function, or of its calls. */
NodeId homes_address(Function *function, SlotKind area, int64_t offset);
/* Whether `address` is that, for this function's own. */
bool homes_is_incoming(const Function *function, NodeId address, int64_t offset);
void homes_copy(Function *function, NodeId to, NodeId from, uint64_t size, unsigned alignment_log2);

/* If they do not fit in registers, the results go through memory. */
bool homes_fit_results(const Function *function, const Signature *signature);

/* receive.c and send.c. The cursor is at the node, which the caller removes afterwards. */

/* The cursor is at the top of the entry block. Gives the value of each argument part. */
void receive_arguments(Function *function, const Signature *signature, NodeId *values);
void receive_variadic(Function *function, NodeId list);
/* Gives the value of each result part. If `tail` is set, only a return of those follows: it may
   then make an `abi_tail_call` instead, and return true. */
bool send_call(Function *function, NodeId node, const Signature *signature, bool tail,
               NodeId *results);
void send_results(Function *function, NodeId ret, const Signature *signature);

#endif
