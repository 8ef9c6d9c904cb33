/* What a target's description says of inline assembly, which doc/inline-assembly.md explains, and
   what core/lower/ decides by it for one use of a statement. A member that is called a text is an
   offset into `AssemblyRules.text`, or 0. */
#ifndef LDAG_TARGET_ASSEMBLY_H
#define LDAG_TARGET_ASSEMBLY_H

#include "core/graph/assembly.h"
#include "core/target/target.h"

/* lua/ldag/target/inline_assembly.lua has the same order. */
typedef enum Holding {
  HELD_NOWHERE, /* State that is never allocated, and so may be clobbered freely. */
  HELD_IN_REGISTER,
  HELD_IN_MEMORY,
  HELD_AS_NUMBER,
  HELD_AS_SYMBOL,
  /* Only an `AssemblySpelling` tells these from the above. */
  HELD_AT_SYMBOL,
  HELD_AS_ZERO
} Holding;

/* One way to meet a constraint. Those of one name lie together. */
typedef struct Constraint {
  RegisterSet registers;    /* For the value, or for its address. */
  int64_t minimum, maximum; /* Of a number, or of the offset from a base. */
  uint32_t multiple;
  uint32_t name, before, after, discard, spelling; /* Texts. */
  uint8_t holding;
  uint8_t classes; /* A bit for each. */
  uint8_t bytes;   /* If not 0, it takes only a float of this size. */
  uint8_t depth;   /* From 1, in a stack of registers; or 0. */
  Register named;  /* What `before` and `after` move it to and from, or `NO_REGISTER`. */
  bool takes_frame, takes_symbol, is_unchecked;
} Constraint;

/* How an operand is written. The text for registers has a line for each. */
typedef struct AssemblySpelling {
  uint32_t text;
  uint8_t modifier, holding;
  uint8_t sizes; /* Bit n stands for a value of 2^n bytes. */
  bool is_second;
} AssemblySpelling;

typedef struct AssemblyDialect {
  const AssemblySpelling *spellings;
  uint32_t spelling_count;
  uint32_t before, after, dollar, directive; /* Texts. */
  uint8_t variant;
} AssemblyDialect;

typedef struct AssemblyRules {
  const char *text;
  const Constraint *constraints;
  uint32_t constraint_count;
  uint32_t preamble, comment, load_number; /* Texts. */
  AssemblyDialect dialects[2];             /* The usual one, and Intel's. */
} AssemblyRules;

/* Where an operand is while the text runs. */
typedef struct AssemblyPlace {
  const Constraint *constraint; /* NULL for a label. */
  int64_t number;               /* Or the offset from a base or a symbol. */
  NodeId base;                  /* A value, an address or a symbol; only while it is chosen. */
  Type type, carrier;           /* Its own, and the one that a register holds it as. */
  uint32_t tie;                 /* The other operand of a tied pair, plus 1; or 0. */
  Register where[2];            /* The second, which is the higher, for the high word of an i128. */
  uint8_t floating; /* The operand of the machine instruction that has its slot or symbol, or 0. */
  bool is_undefined;
  bool is_discarded; /* An output that names its register, and that nothing reads. */
} AssemblyPlace;

typedef struct AssemblyUse {
  const Assembly *statement;
  AssemblyPlace *places; /* By operand, and one more for the number of the label. */
  RegisterSet inputs;    /* Every register that is given a value before the text runs. */
  RegisterSet destroyed; /* The outputs too. */
  uint32_t popped;       /* A bit for each depth that is clobbered. */
  Register *operands;    /* By operand of the call, as in a `Site`. */
  Register *results;
} AssemblyUse;

#endif
