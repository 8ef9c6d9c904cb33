/* The instructions of the matching machine, listed once: the rule compiler reads their names from
   here, through the bindings.

   Code is 16-bit words, an instruction and then its operands. A register holds an exact number,
   which may stand for a node, a planned node, a type, an opcode or a truth value. Operands are:
     d        the register that is written
     n, m     a register that holds a node; `v` may hold a planned one
     a, b, c  a register or, from `REGISTER_COUNT` on, the number `word - SMALL_NUMBER_BIAS`
     t        a register that holds a type or, from `REGISTER_COUNT` on, a scalar's kind and width
     k        a plain word
     label    a word's index in the rule's code; 0 means to fail
     text     how many words follow, and in them bytes up to a zero
   To fail is to resume at the latest choice, or else to give up. A register is never overwritten
   while a choice needs it, so nothing has to be restored. */
#ifndef LDAG_MATCH_BYTECODE_H
#define LDAG_MATCH_BYTECODE_H

#include <stdint.h>

typedef uint16_t Word;

enum { REGISTER_COUNT = 256, SMALL_NUMBER_BIAS = 1024, WIDTH_BITS = 13, MAX_CHOICES = 64 };

#define CONTROL_INSTRUCTIONS(X)                                                                    \
  X(CHOICE)       /* label: on a later failure, go there */                                        \
  X(JUMP)         /* label */                                                                      \
  X(UNLESS_EQUAL) /* a b label: jumps unless a == b */                                             \
  X(UNLESS_DIFFERENT)                                                                              \
  X(UNLESS_LESS)                                                                                   \
  X(UNLESS_AT_MOST)                                                                                \
  X(MOVE)    /* d a */                                                                             \
  X(LOAD_32) /* d k k: unsigned, low word first */                                                 \
  X(LOAD_128)                                                                                      \
  X(SITE)  /* k captures: for explaining; the part of the rule that comes next */                  \
  X(YIELD) /* captures: how many, and for each a, whether it is a node, and its name as text */

/* Each fails unless it holds. See shape.h. */
#define SHAPE_INSTRUCTIONS(X)                                                                      \
  X(IS_OPCODE)      /* n k */                                                                      \
  X(IS_ANY_OPCODE)  /* n, how many, k... */                                                        \
  X(HAS_FLAGS)      /* n k */                                                                      \
  X(HAS_FLAGS_IF)   /* n k k: if it has this opcode, one of these flags */                         \
  X(HAS_ONE_USE)    /* n */                                                                        \
  X(HAS_FIXED_TYPE) /* n, how many, k k...: one of these, where a scalar speaks of one lane */     \
  X(HAS_FACT)       /* n k k k k: this fact, with this b, is from one number to the other */       \
  X(IS_INTEGER)     /* n: a constant or a splat */

/* Each fails unless it holds. */
#define PATTERN_INSTRUCTIONS(X)                                                                    \
  X(HAS_OPERANDS) /* n k */                                                                        \
  X(HAS_NAME)     /* n text: of a symbol */                                                        \
  X(HAS_TYPE)     /* n a */                                                                        \
  X(IS_NUMBER)    /* n a */                                                                        \
  X(IS_FLOAT)     /* n a: the value of the double with these bits */                               \
  X(SAME_NUMBER)  /* n m: both are integer constants */                                            \
  X(IS_ABOVE)     /* n m: n has one value throughout the block of m, or m is 0 */                  \
  X(OPERAND)      /* d n k */                                                                      \
  X(PAIR)         /* d n: two operands, with a choice to exchange them if n is commutative */

/* d a b. All are exact, and fail where there is no answer in 128 bits. See numbers.c. */
#define NUMBER_INSTRUCTIONS(X)                                                                     \
  X(ADD)                                                                                           \
  X(SUBTRACT)                                                                                      \
  X(MULTIPLY)                                                                                      \
  X(DIVIDE) /* rounds down */                                                                      \
  X(MODULO)                                                                                        \
  X(SHIFT_LEFT)                                                                                    \
  X(SHIFT_RIGHT)                                                                                   \
  X(AND)                                                                                           \
  X(OR)                                                                                            \
  X(XOR)                                                                                           \
  X(MIN)                                                                                           \
  X(MAX)                                                                                           \
  X(LOW)                                                                                           \
  X(IS_POW2)                                                                                       \
  X(LOG2)                                                                                          \
  X(POPCOUNT)                                                                                      \
  X(TRAILING_ZEROS) /* From here on b is a width, or for this one 0. */                            \
  X(LEADING_ZEROS)                                                                                 \
  X(COMPLEMENT)                                                                                    \
  X(SIGNED)                                                                                        \
  X(BITS)                                                                                          \
  X(FITS_SIGNED)                                                                                   \
  X(FITS_UNSIGNED)                                                                                 \
  X(FLOAT_ADD) /* A float is the bits of a double. */                                              \
  X(FLOAT_SUBTRACT)                                                                                \
  X(FLOAT_MULTIPLY)                                                                                \
  X(FLOAT_DIVIDE)                                                                                  \
  X(FLOAT_ORDER) /* 1 if a is less, 2 if they are equal, 4 if it is greater, else 8 */             \
  X(TO_FLOAT)                                                                                      \
  X(TO_INTEGER)

/* d a b. Each fails where the question makes no sense. See facts.c. */
#define FACT_INSTRUCTIONS(X)                                                                       \
  X(UNSIGNED_VALUE) /* of a node */                                                                \
  X(SIGNED_VALUE)                                                                                  \
  X(FLOAT_VALUE)                                                                                   \
  X(FLOAT_BITS)                                                                                    \
  X(OPCODE)                                                                                        \
  X(KNOWN_ZERO)                                                                                    \
  X(KNOWN_ONE)                                                                                     \
  X(SIGN_BITS)                                                                                     \
  X(USES)                                                                                          \
  X(OPERAND_COUNT)                                                                                 \
  X(WELL_DEFINED)                                                                                  \
  X(FLAGS) /* those among b */                                                                     \
  X(ATTRIBUTE_BITS)                                                                                \
  X(ALIGNMENT)                                                                                     \
  X(ORDERING)                                                                                      \
  X(INDEX)                                                                                         \
  X(DSO_LOCAL)                                                                                     \
  X(THREAD_MODEL)                                                                                  \
  X(IS_FUNCTION)                                                                                   \
  X(IS_DEFINED)                                                                                    \
  X(IS_WEAK)                                                                                       \
  X(LIBRARY_NAME) /* its bytes, the first lowest; 0 if it has none, or more than 8 */              \
  X(MUST_INLINE)                                                                                   \
  X(INLINE_HINT)                                                                                   \
  X(IS_COLD)                                                                                       \
  X(SIZE)                                                                                          \
  X(FRAME_SIZE)                                                                                    \
  X(SAVING)                                                                                        \
  X(NESTING)                                                                                       \
  X(REFERENCES)                                                                                    \
  X(IS_RECURSIVE)                                                                                  \
  X(IS_DISCARDABLE)                                                                                \
  X(LOOP_DEPTH)                                                                                    \
  X(IS_CONSTANT)                                                                                   \
  X(IS_LEGAL)                                                                                      \
  X(REACHING_STORE)                                                                                \
  X(ESCAPES)                                                                                       \
  X(PREVIOUS_STORE)                                                                                \
  X(LANE)                                                                                          \
  X(DEFINED)    /* the node, if using it twice gives one value */                                  \
  X(SAME_BLOCK) /* of two nodes */                                                                 \
  X(DISTANCE)                                                                                      \
  X(MAY_ALIAS)                                                                                     \
  X(SWAPPED) /* of an opcode */                                                                    \
  X(INVERSE)                                                                                       \
  X(ALLOWED_FLAGS)                                                                                 \
  X(WIDTH) /* of a type */                                                                         \
  X(LANES)                                                                                         \
  X(KIND)                                                                                          \
  X(IS_LONG_FLOAT)                                                                                 \
  X(IS_VECTOR)                                                                                     \
  X(LANE_TYPE)                                                                                     \
  X(WITH_LANE)    /* a's lane count, b's lanes */                                                  \
  X(RECAST)       /* a's size, b's lanes */                                                        \
  X(VECTOR_TYPE)  /* a lanes of b */                                                               \
  X(INTEGER_TYPE) /* of a bits */                                                                  \
  X(POINTER_TYPE) /* of the function */                                                            \
  X(IS_LATE)                                                                                       \
  X(BIG_ENDIAN_TARGET)                                                                             \
  X(IS_JIT_ENTRY)                                                                                  \
  X(GROWTH)                                                                                        \
  X(OPTIMIZE_SIZE)                                                                                 \
  X(HAS_FEATURES) /* all of the set a */

#define QUESTION_INSTRUCTIONS(X)                                                                   \
  X(TYPE)  /* d v */                                                                               \
  X(LEGAL) /* d a b c: an opcode and two types */                                                  \
  X(FREE)                                                                                          \
  X(SOURCE_LANE) /* d n a b */

/* They add to the plan, and change the graph only by making constants. See plan.h. */
#define RESULT_INSTRUCTIONS(X)                                                                     \
  X(CONSTANT) /* d a t: the number a at the type t */                                              \
  X(TRUTH)                                                                                         \
  X(FLOAT)         /* the value of the double with the bits a */                                   \
  X(FLOAT_OF_BITS) /* the float whose own bits are a */                                            \
  X(RETYPE)        /* the value of the constant node a */                                          \
  X(UNDEFINED)     /* a is the opcode `undef` or `poison` */                                       \
  X(FOLD)          /* d v, and an unused word */                                                   \
  X(MARK)          /* d, and two unused words: the plan's length */                                \
  X(SIMPLIFY)      /* d v a: then cuts the plan back to the mark a */                              \
  X(IMPLIED)       /* d v a: whether v is known to hold at the root; cuts back likewise */         \
  X(RESIZE)        /* d v a b: by the extension a to the type b */                                 \
  X(COPY)          /* d n a: the node with these flags */                                          \
  X(OPTION)        /* k a: an `Option` of the next node */                                         \
  X(LIBRARY)       /* text: the next node calls this function */                                   \
  X(MAKE)          /* d a t c: opcode, type and flags; then how many operands, v... */             \
  X(REPLACE)       /* n v */                                                                       \
  X(INLINE)        /* in place of a commit: the root is a call, and is to be inlined */            \
  X(COMMIT)        /* v: replaces the root */

#define ALL_INSTRUCTIONS(X)                                                                        \
  CONTROL_INSTRUCTIONS(X)                                                                          \
  SHAPE_INSTRUCTIONS(X)                                                                            \
  PATTERN_INSTRUCTIONS(X)                                                                          \
  NUMBER_INSTRUCTIONS(X)                                                                           \
  FACT_INSTRUCTIONS(X)                                                                             \
  QUESTION_INSTRUCTIONS(X)                                                                         \
  RESULT_INSTRUCTIONS(X)

#define INSTRUCTION_CONSTANT(name) DO_##name,
typedef enum Instruction { ALL_INSTRUCTIONS(INSTRUCTION_CONSTANT) INSTRUCTION_COUNT } Instruction;
#undef INSTRUCTION_CONSTANT

#define INSTRUCTION_CASE(name) case DO_##name:

#endif
