/* The state of one register allocation, and its stages in order.

   A function is a row of steps: each block has a head, its instructions, and a last step that
   stands for its terminator. Step n reads at position 2n and writes at 2n + 1. Before each step but
   a head lies a gap, whose moves all happen at once: they read what holds a location at 2n - 1, and
   write what holds it at 2n. Every constraint becomes a copy in a gap:

     a tied operand      is copied to the result, which then starts at 2n
     a fixed operand     is copied to its register, which is reserved at 2n
     a fixed result      is copied from its register, in the next gap
     a phi's operand     is copied to the phi, in the last gap of the predecessor

   An occurrence is one definition or use of a value. Values that copies join, and that are never
   live together, form a web and share a spill slot. A web's live range is split into pieces, each
   of which may get a register; where none does, the value is in its slot or is made again
   (rematerialised). A junction, which LLVM calls an edge bundle, is a set of block ends that edges
   join. A web has one location per junction, so no edge ever needs a move.

   An invoked call is the last step of its block. So nothing moves after it, and what lives on is
   where the unwinder leaves it: in a callee-saved register, or in its slot. */
#ifndef LDAG_ALLOCATE_ALLOCATION_H
#define LDAG_ALLOCATE_ALLOCATION_H

#include "core/allocate/check.h"
#include "core/allocate/occupancy.h"

/* In each of these, 0 means none. */
typedef uint32_t ValueId;
typedef uint32_t PieceId;
/* An index in `Allocation.occurrences`. The first `MAX_REGISTERS` stand for those registers. */
typedef uint32_t OccurrenceId;
enum { NO_OCCURRENCE = NO_REGISTER, FIRST_OCCURRENCE = NO_OCCURRENCE + 1, MAX_CLASSES = 16 };

typedef enum OccurrenceKind {
  OCCURRENCE_READ,     /* Needs a register. */
  OCCURRENCE_FOLDABLE, /* The same, or else the instruction can read the slot. */
  OCCURRENCE_WRITE,    /* Needs a register up to the end of its step. */
  OCCURRENCE_RESULT,   /* The target of a copy from a fixed register. */
  OCCURRENCE_SOURCE,   /* Of a copy. */
  OCCURRENCE_INCOMING, /* The target of a copy to a phi. */
  OCCURRENCE_PHI,      /* A phi at the head of its block. */
  /* Sources of copies that keep nothing live. */
  OCCURRENCE_REMAKE, /* The value is made again. */
  OCCURRENCE_FRESH   /* The value is still in the fixed register where the step before left it. */
} OccurrenceKind;

typedef struct Occurrence {
  uint32_t position;
  ValueId value;
  OccurrenceId partner; /* Whose register would save a move, or `NO_OCCURRENCE`. */
  uint8_t kind;
  uint8_t constraint; /* An index in `Allocation.allowed`. */
  bool idle : 1;      /* Its copy stays within one web, so it costs nothing anywhere. */
  bool last : 1;      /* The value dies here. */
  bool suggested : 1; /* No move depends on its partner; the encoding may be shorter. */
} Occurrence;

/* Where a value is live: from `start` up to `end`, without `end`. At a cut, the value lives on in
   the same block, but outside this piece. */
typedef struct Segment {
  uint32_t start, end;
  ValueId value;
  bool cut_start, cut_end;
} Segment;

typedef struct Value {
  OccurrenceId definition;
  uint32_t start, end; /* The position of its definition, and the end of its last occurrence. */
  uint32_t first_segment, segment_count;
  uint32_t occurrence_count;
  ValueId web;   /* The value that stands for its web. */
  uint32_t slot; /* Of a web: one more than its spill slot, or 0. */
  uint8_t register_class;
  Register fixed;   /* Where its instruction leaves it, or `NO_REGISTER`. */
  Register recent;  /* Of a web: what its last piece got, or `NO_REGISTER`. */
  bool global : 1;  /* Live in more than one block. */
  bool remade : 1;  /* Never stored: its instruction is repeated instead. */
  bool homed : 1;   /* Its liveness is unknown, so it lives in its slot throughout. */
  bool merged : 1;  /* Its web has other values. */
  bool spilled : 1; /* Of a web: it is somewhere without a register. */
  bool stored : 1;  /* Its slot holds it from its definition on. */
} Value;

typedef struct FlowStep {
  /* The value of a register operand is an occurrence, until the registers are known. */
  MachineOperand *operands;
  NodeId node; /* 0 if no instruction stands for it. */
  uint32_t block;
  OccurrenceId result, first_temporary;
  uint8_t operand_count, temporary_count;
  bool flags_live : 1;     /* The instruction stands between flags and their user. */
  bool gap_flags_live : 1; /* Its gap does. */
  bool folded : 1;         /* An operand is read from its slot. */
  bool swapped : 1;        /* Its first two operands have changed places. */
  bool is_copy : 1;
} FlowStep;

typedef struct Copy {
  uint32_t step;
  OccurrenceId from, to;
} Copy;

/* A commutative instruction whose other operand could be the tied one. */
typedef struct Commutable {
  uint32_t copy;
  OccurrenceId other;
} Commutable;

typedef struct Reservation {
  RegisterSet registers;
  uint32_t position;
} Reservation;

typedef struct Piece {
  Segment *segments;         /* In order. */
  OccurrenceId *occurrences; /* Likewise. */
  uint32_t segment_count, occurrence_count;
  ValueId web;
  PieceId next;         /* In its queue. */
  RegisterMask allowed; /* By all its occurrences. */
  float benefit;        /* The memory accesses that a register would save. */
  float density;        /* That, for the time that it would hold the register. */
  Register where;       /* Or `NO_REGISTER`. */
  uint8_t generation;   /* How many splits and evictions made it. */
} Piece;

/* Classes that share registers. Bit n of a mask is the register `base + n`. */
typedef struct Bank {
  Occupancy occupancy; /* Has no levels if no value lives here. */
  RegisterMask callee_saved, used;
  Register base;
  struct Holders *holders;
} Bank;

/* Registers come first, then slots. */
typedef uint32_t Location;
enum { FIRST_SLOT = NO_REGISTER + 1, NOWHERE = NO_REGISTER };

/* A move that a cut calls for. `from` is `NOWHERE` for the value's slot or its instruction, and so
   is `to` for its slot. */
typedef struct Transfer {
  uint32_t step;
  ValueId value;
  Register from, to;
} Transfer;

enum { QUEUE_COUNT = 96 };

typedef struct Allocation {
  Function *function;
  const TargetTables *tables;
  Arena *arena; /* For all but the code and its operands, which outlive the allocation. */
  Flow flow;
  bool returns_twice, keeps_frame_pointer;
  /* The work that may still go into improvements whose cost is not linear. Once it is spent, the
     stages take their cheap ways. */
  int64_t budget;

  LIST(FlowStep) steps;
  LIST(Value) values;
  LIST(Occurrence) occurrences;
  LIST(Copy) copies; /* By rising step. */
  LIST(Commutable) commutables;
  LIST(Reservation) reservations;
  LIST(Segment) segments;
  uint32_t classes_used; /* A bit per class. */

  Bank banks[MAX_CLASSES];
  uint8_t bank_of[MAX_CLASSES];
  /* By class; from `MAX_CLASSES` on, the same without the callee-saved registers. */
  RegisterMask allowed[2 * MAX_CLASSES];
  LIST(Piece) pieces;
  Register *placed;    /* By occurrence: its register, or `NO_REGISTER`. */
  double *time_before; /* By block: the positions before it, each weighted by its frequency. */
  struct {
    PieceId first, last;
  } queues[QUEUE_COUNT];
  unsigned current_queue;
  struct Splitter *splitter;

  LIST(Transfer) transfers; /* By rising step. */
  LIST(MachineInstruction) code;
  LIST(Origin) origins; /* Parallel to `code`, if `keeps_origins`. */
  bool keeps_origins;
  RegisterSet written;
} Allocation;

/* gather.c: steps, values, occurrences, copies and reservations. */
void allocation_gather(Allocation *allocation);
/* liveness.c: the segments of each value. */
void allocation_find_liveness(Allocation *allocation);
/* coalesce.c: webs, and a piece for each. */
void allocation_coalesce(Allocation *allocation);
/* assign.c: a register for each occurrence that needs one. */
void allocation_assign(Allocation *allocation);
/* resolve.c: transfers and spill slots. */
void allocation_resolve(Allocation *allocation);
/* rewrite.c: the machine instructions of each block. */
void allocation_rewrite(Allocation *allocation);
/* allocate.c: all of those. */
void allocation_run(Allocation *allocation, Function *function, Arena *temporary,
                    bool keeps_origins);

static inline Value *value_at(const Allocation *allocation, ValueId value) {
  return &allocation->values.items[value];
}
static inline Occurrence *occurrence_at(const Allocation *allocation, OccurrenceId occurrence) {
  return &allocation->occurrences.items[occurrence];
}
static inline uint32_t block_index_at(const Allocation *allocation, uint32_t position) {
  return allocation->steps.items[position / 2].block;
}
static inline FlowBlock *flow_block_at(const Allocation *allocation, uint32_t position) {
  return &allocation->flow.blocks[block_index_at(allocation, position)];
}
static inline Bank *bank_of_class(Allocation *allocation, unsigned register_class) {
  return &allocation->banks[allocation->bank_of[register_class]];
}

static inline bool occurrence_defines(const Occurrence *occurrence) {
  return occurrence->kind == OCCURRENCE_WRITE || occurrence->kind == OCCURRENCE_RESULT ||
         occurrence->kind == OCCURRENCE_PHI;
}

/* The first position of the step that has this one, and of the next step. */
static inline uint32_t step_start(uint32_t position) { return position & ~1U; }
static inline uint32_t step_end(uint32_t position) { return (position | 1) + 1; }

/* The end of the positions at which the occurrence holds its location. */
static inline uint32_t occurrence_end(const Occurrence *occurrence) {
  return occurrence->kind == OCCURRENCE_WRITE ? step_end(occurrence->position)
                                              : occurrence->position + 1;
}

#endif
