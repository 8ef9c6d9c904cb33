/* The vector stage of `lower_types`. Private to core/lower.

   A vector is held as lanes, a scalar each, or in 128-bit registers. Registers hold the lanes in
   order, and the last may have unused ones, whose contents are arbitrary. A vector of i1 in
   registers is a mask: each lane is all ones or zero, at whatever width its maker worked.

   Where the processor has registers of 256 bits, two neighbours are worked on as one, a pair.

   An operation works on registers where the target's table allows, and otherwise lane by lane: the
   lower rules have had their chance at it by then. Each result stays in the form that it was made
   in until a user needs the other. The scalars that are made here may have any type: the integer
   stage comes next. */
#ifndef LDAG_LOWER_VECTORS_H
#define LDAG_LOWER_VECTORS_H

#include "core/lower/rewriter.h"
#include "core/lower/steps.h"

enum { REGISTER_BITS = 128, MAX_REGISTER_LANES = 32 };
enum { FORM_LANES, FORM_REGISTERS };

/* `lanes` lanes of one type, in as many registers as they need. */
typedef struct Registers {
  const NodeId *items;
  Type lane;
  uint32_t lanes;
} Registers;

/* One lane of a register, or no particular value if `source` is 0. */
typedef struct Pick {
  NodeId source;
  uint32_t lane;
} Pick;

static inline uint32_t lanes_per_register(Type lane) { return REGISTER_BITS / type_bits(lane); }
static inline Type register_type(Type lane) { return type_vector(lane, lanes_per_register(lane)); }
static inline Type pair_type(Type lane) { return type_vector(lane, 2 * lanes_per_register(lane)); }
static inline uint32_t register_count(Type lane, uint32_t lanes) {
  return (lanes * type_bits(lane) + REGISTER_BITS - 1) / REGISTER_BITS;
}
static inline bool type_is_mask(Type type) { return type_lane(type) == TYPE_I1; }
static inline Type integer_lane(Type type) { return type_integer(type_bits(type)); }

/* vector_forms.c */

/* Whether vectors of this type can be held in registers. */
bool vector_fits_registers(const Function *function, Type type);
/* The lane type of its registers; for a mask, where nothing else decides. */
Type vector_natural_lane(Type type);
/* Whether the value is a constant, or was made as lanes. */
bool vector_has_lanes(const Rewriter *rewriter, NodeId value);
/* These take an old value, and make what they need at the cursor. A scalar is its own lane. */
NodeId vector_lane(Rewriter *rewriter, NodeId value, uint32_t lane);
NodeId *vector_lanes(Rewriter *rewriter, NodeId value);
Registers vector_registers(Rewriter *rewriter, NodeId value);
/* The same with lanes of another width, for a mask. */
Registers vector_mask(Rewriter *rewriter, NodeId value, Type lane);
/* The lane type in which a mask costs least, or void if it is all the same. */
Type vector_mask_lane(const Rewriter *rewriter, NodeId value);
void vector_define_lanes(Rewriter *rewriter, NodeId node, const NodeId *lanes);
void vector_define_registers(Rewriter *rewriter, NodeId node, const NodeId *registers);

/* registers.c: moving lanes into, out of and between registers. */

NodeId register_cast(Function *function, NodeId value, Type lane);
NodeId register_extract(Function *function, NodeId value, uint32_t lane);
/* With no `value`, the lane must be 0 and the others are arbitrary. */
NodeId register_insert(Function *function, NodeId value, NodeId scalar, uint32_t lane);
/* A negative index leaves the lane arbitrary. */
NodeId register_shuffle(Function *function, Type type, NodeId first, NodeId second,
                        const int32_t *indexes);
/* A register or a pair, made of a pick for each of its lanes. */
NodeId register_permute(Function *function, Type type, const Pick *picks);
Registers registers_pack(Rewriter *rewriter, const NodeId *scalars, uint32_t lanes);
Registers registers_cast(Rewriter *rewriter, Registers source, Type lane);
/* Truncates, or extends by `zext` or `sext`; by `aext`, it repeats the bits, as a mask needs. */
Registers registers_resize(Rewriter *rewriter, Registers source, Opcode extension, Type lane);

/* pairs.c */

void pair_split(Function *function, NodeId pair, NodeId *halves);
NodeId pair_join(Function *function, NodeId low, NodeId high);
/* Whether joining the two costs nothing. */
bool pair_is_ready(Function *function, NodeId low, NodeId high);
/* `register_cast` of a register that was taken from a pair; 0 for any other. */
NodeId pair_cast_half(Function *function, NodeId value, Type lane);
/* Makes the draft, whose type is a register's, of each register or pair of the operands. */
const NodeId *registers_map(Rewriter *rewriter, Draft draft, const Registers *operands);
/* `count` registers, made of a pick for each of their lanes. */
const NodeId *registers_permute(Rewriter *rewriter, Type lane, const Pick *picks, uint32_t count);
/* Of the nodes from `first` on: a half that only the code after a loop needs is taken there. */
void pairs_sink_halves(Function *function, NodeId first);

/* These rewrite an old node at the cursor. */

typedef enum Progress {
  PROGRESS_NONE,
  PROGRESS_DONE,
  PROGRESS_RESTATED /* It was replaced by other old nodes, which have yet to be visited. */
} Progress;

static inline Progress vector_restate(Rewriter *rewriter, NodeId node, NodeId value) {
  if (!value) return PROGRESS_NONE;
  rewriter_replace(rewriter, node, value);
  return PROGRESS_RESTATED;
}

/* vector_arithmetic.c: an operation that works lane by lane. */
Progress vector_arithmetic(Rewriter *rewriter, NodeId node);
/* vector_shapes.c: lane access, shuffles, reductions and `bitcast`. */
Progress vector_reshape(Rewriter *rewriter, NodeId node);
/* `count` integers of one width as `wanted` of another that hold the same string of bits, which is
   continued with zeros. */
NodeId *vector_regroup(Rewriter *rewriter, const NodeId *parts, uint32_t count, Type type,
                       uint32_t wanted);
/* vector_memory.c */
void vector_load(Rewriter *rewriter, NodeId node);
void vector_store(Rewriter *rewriter, NodeId node);
void vector_masked_load(Rewriter *rewriter, NodeId node);

#endif
