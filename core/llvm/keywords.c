/* The words of LLVM 14 to 23 that have a token kind. Those of attributes are in requests.c. */
#include "core/graph/module.h"
#include "core/llvm/lexer.h"
#include "core/llvm/requests.h"

typedef struct Words {
  const char *words;
  unsigned kind;
  uint32_t value;
} Words;

enum {
  FAST_MATH = FLAG_NNAN | FLAG_NINF | FLAG_NSZ | FLAG_ARCP | FLAG_CONTRACT | FLAG_AFN | FLAG_REASSOC
};

/* The commonest come first, so that they win their slots in the hash table. */
static const Words language[] = {
    {"ptr", WORD_POINTER, 0},
    {"align", WORD_ALIGN, 0},
    {"label", WORD_LABEL, 0},
    {"load", WORD_LOAD, 0},
    {"store", WORD_STORE, 0},
    {"br", WORD_BRANCH, 0},
    {"getelementptr", WORD_ELEMENT_POINTER, 0},
    {"inbounds nusw samesign", WORD_FLAG, 0},
    {"call", WORD_CALL, 0},
    {"phi", WORD_PHI, 0},
    {"to", WORD_TO, 0},
    {"void", WORD_VOID, 0},
    {"addrspace", WORD_ADDRESS_SPACE, 0},

    {"false", WORD_BOOLEAN, 0},
    {"true", WORD_BOOLEAN, 1},
    {"null", WORD_NULL, 0},
    {"zeroinitializer", WORD_ZERO, 0},
    {"undef", WORD_UNDEFINED, OP_UNDEF},
    {"poison", WORD_UNDEFINED, OP_POISON},

    {"fast", WORD_FLAG, FAST_MATH},
    {"eq", WORD_PREDICATE, OP_EQ},
    {"ne", WORD_PREDICATE, OP_NE},
    {"slt", WORD_PREDICATE, OP_SLT},
    {"sle", WORD_PREDICATE, OP_SLE},
    {"sgt", WORD_PREDICATE, OP_SGT},
    {"sge", WORD_PREDICATE, OP_SGE},
    {"ult", WORD_PREDICATE, OP_ULT | OP_FULT << 16},
    {"ule", WORD_PREDICATE, OP_ULE | OP_FULE << 16},
    {"ugt", WORD_PREDICATE, OP_UGT | OP_FUGT << 16},
    {"uge", WORD_PREDICATE, OP_UGE | OP_FUGE << 16},
    {"ueq", WORD_PREDICATE, OP_FUEQ << 16},
    {"une", WORD_PREDICATE, OP_FUNE << 16},
    {"uno", WORD_PREDICATE, OP_FUNO << 16},
    {"oeq", WORD_PREDICATE, OP_FOEQ << 16},
    {"one", WORD_PREDICATE, OP_FONE << 16},
    {"olt", WORD_PREDICATE, OP_FOLT << 16},
    {"ole", WORD_PREDICATE, OP_FOLE << 16},
    {"ogt", WORD_PREDICATE, OP_FOGT << 16},
    {"oge", WORD_PREDICATE, OP_FOGE << 16},
    {"ord", WORD_PREDICATE, OP_FORD << 16},

    {"and", WORD_BINARY, OP_BAND},
    {"or", WORD_BINARY, OP_BOR},
    {"xor", WORD_BINARY, OP_BXOR},
    {"ptrtoaddr", WORD_CAST, OP_PTRTOINT},
    {"icmp", WORD_COMPARE, 0},
    {"fcmp", WORD_COMPARE, 16},
    {"fneg", WORD_NEGATE, 0},
    {"select", WORD_SELECT, 0},
    {"freeze", WORD_FREEZE, 0},
    {"extractvalue", WORD_EXTRACT_VALUE, 0},
    {"insertvalue", WORD_INSERT_VALUE, 0},
    {"alloca", WORD_ALLOCA, 0},
    {"fence", WORD_FENCE, 0},
    {"cmpxchg", WORD_COMPARE_EXCHANGE, 0},
    {"atomicrmw", WORD_READ_MODIFY_WRITE, 0},
    {"notail", WORD_TAIL, TAIL_FORBIDDEN},
    {"tail", WORD_TAIL, TAIL_ALLOWED},
    {"musttail", WORD_TAIL, TAIL_REQUIRED},
    {"switch", WORD_SWITCH, 0},
    {"callbr", WORD_CALL_BRANCH, 0},
    {"indirectbr", WORD_INDIRECT_BRANCH, 0},
    {"ret", WORD_RETURN, 0},
    {"unreachable", WORD_UNREACHABLE, 0},
    {"invoke", WORD_INVOKE, 0},
    {"landingpad", WORD_LANDING_PAD, 0},
    {"resume", WORD_RESUME, 0},
    {"personality catchswitch catchpad catchret cleanuppad cleanupret", WORD_EXCEPTION, 0}};

/* These are spelled as their opcodes are. */
static const Opcode binary[] = {OP_ADD,  OP_SUB,  OP_MUL,  OP_SHL,  OP_LSHR,
                                OP_ASHR, OP_UDIV, OP_SDIV, OP_UREM, OP_SREM,
                                OP_FADD, OP_FSUB, OP_FMUL, OP_FDIV, OP_FREM};
static const Opcode casts[] = {OP_ZEXT,    OP_SEXT,     OP_TRUNC,    OP_FPEXT,
                               OP_FPTRUNC, OP_SITOFP,   OP_UITOFP,   OP_FPTOSI,
                               OP_FPTOUI,  OP_INTTOPTR, OP_PTRTOINT, OP_BITCAST};
static const Opcode vector_operations[] = {OP_EXTRACTELEMENT, OP_INSERTELEMENT, OP_SHUFFLEVECTOR};

static void add_opcodes(Lexer *lexer, const Opcode *opcodes, size_t count, unsigned kind) {
  for (size_t index = 0; index < count; index++)
    lexer_add_keywords(lexer, opcode_info[opcodes[index]].name, kind, opcodes[index]);
}

void lexer_add_language(Lexer *lexer) {
  for (size_t index = 0; index < COUNT_OF(language); index++)
    lexer_add_keywords(lexer, language[index].words, language[index].kind, language[index].value);
  for (uint32_t row = 0; row < request_count; row++)
    if (requests[row].kind == REQUEST_WORD)
      lexer_add_keywords(lexer, requests[row].names, WORD_ATTRIBUTE, row);
  for (uint32_t format = 0; format < FORMAT_COUNT; format++)
    lexer_add_keywords(lexer, float_formats[format].name, WORD_FLOAT_TYPE, format);
  add_opcodes(lexer, binary, COUNT_OF(binary), WORD_BINARY);
  add_opcodes(lexer, casts, COUNT_OF(casts), WORD_CAST);
  add_opcodes(lexer, vector_operations, COUNT_OF(vector_operations), WORD_VECTOR_OPERATION);
  for (unsigned bit = 0; bit < COUNT_OF(flag_names); bit++)
    if (!(1U << bit & (FLAG_TAIL | FLAG_ZERO_POISON)))
      lexer_add_keywords(lexer, flag_names[bit], WORD_FLAG, 1U << bit);
}
