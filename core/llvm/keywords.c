/* The words of LLVM 14 to 23 that have a token kind. An attribute that is not listed here is not
   known to be harmless, and so is refused. */
#include "core/graph/module.h"
#include "core/llvm/lexer.h"

typedef struct Words {
  const char *words;
  unsigned kind;
  uint32_t value;
} Words;

enum {
  FAST_MATH = FLAG_NNAN | FLAG_NINF | FLAG_NSZ | FLAG_ARCP | FLAG_CONTRACT | FLAG_AFN | FLAG_REASSOC
};

enum {
  NO_ARGUMENT = HINT_NO_ARGUMENT_READ | HINT_NO_ARGUMENT_WRITE,
  NO_INACCESSIBLE = HINT_NO_INACCESSIBLE_READ | HINT_NO_INACCESSIBLE_WRITE,
  NO_OTHER = HINT_NO_OTHER_READ | HINT_NO_OTHER_WRITE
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
    {"half", WORD_FLOAT_TYPE, 16},
    {"float", WORD_FLOAT_TYPE, 32},
    {"double", WORD_FLOAT_TYPE, 64},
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
    {"notail", WORD_TAIL, TAIL_NONE},
    {"tail", WORD_TAIL, TAIL_ALLOWED},
    {"musttail", WORD_TAIL, TAIL_REQUIRED},
    {"switch", WORD_SWITCH, 0},
    {"indirectbr", WORD_INDIRECT_BRANCH, 0},
    {"ret", WORD_RETURN, 0},
    {"unreachable", WORD_UNREACHABLE, 0},
    {"personality invoke landingpad resume catchswitch catchpad catchret cleanuppad cleanupret",
     WORD_EXCEPTION, 0},

    {"noundef", WORD_PART_ATTRIBUTE, PART_NO_UNDEF},
    {"signext", WORD_PART_ATTRIBUTE, PART_SIGN_EXTEND},
    {"zeroext", WORD_PART_ATTRIBUTE, PART_ZERO_EXTEND},
    {"byval", WORD_PART_ATTRIBUTE, PART_BY_VALUE},
    {"sret", WORD_PART_ATTRIBUTE, PART_STRUCT_RETURN},
    {"noreturn", WORD_FUNCTION_ATTRIBUTE, SYMBOL_NO_RETURN},
    {"cold", WORD_FUNCTION_ATTRIBUTE, SYMBOL_COLD},
    {"returns_twice", WORD_FUNCTION_ATTRIBUTE, SYMBOL_RETURNS_TWICE},
    {"noredzone", WORD_FUNCTION_ATTRIBUTE, SYMBOL_NO_RED_ZONE},
    {"noimplicitfloat", WORD_FUNCTION_ATTRIBUTE, SYMBOL_NO_IMPLICIT_FLOAT},
    {"nobuiltin", WORD_FUNCTION_ATTRIBUTE, SYMBOL_NO_BUILTIN},
    {"optsize minsize", WORD_FUNCTION_ATTRIBUTE, SYMBOL_OPTIMIZE_SIZE},
    {"ssp", WORD_PROTECTION, PROTECT_BUFFERS},
    {"sspstrong", WORD_PROTECTION, PROTECT_ADDRESSES},
    {"sspreq", WORD_PROTECTION, PROTECT_ALWAYS},
    {"noalias", WORD_PART_ATTRIBUTE, PART_NO_ALIAS},
    {"nocapture", WORD_PART_ATTRIBUTE, PART_NO_CAPTURE},
    {"nocf_check", WORD_FUNCTION_ATTRIBUTE, SYMBOL_NO_BRANCH_CHECK},
    {"alwaysinline", WORD_FUNCTION_HINT, HINT_ALWAYS_INLINE},
    {"noinline", WORD_FUNCTION_HINT, HINT_NO_INLINE},
    {"inlinehint", WORD_FUNCTION_HINT, HINT_INLINE},
    {"optnone", WORD_FUNCTION_HINT, HINT_OPTIMIZE_NONE},
    {"nounwind", WORD_FUNCTION_HINT, HINT_NO_UNWIND},
    {"willreturn", WORD_FUNCTION_HINT, HINT_WILL_RETURN},
    {"mustprogress", WORD_FUNCTION_HINT, HINT_MUST_PROGRESS},
    {"noduplicate convergent", WORD_FUNCTION_HINT, HINT_NO_DUPLICATE},
    {"readnone", WORD_FUNCTION_HINT, HINT_NO_READ | HINT_NO_WRITE},
    {"readonly", WORD_FUNCTION_HINT, HINT_NO_WRITE},
    {"writeonly", WORD_FUNCTION_HINT, HINT_NO_READ},
    {"argmemonly", WORD_FUNCTION_HINT, NO_INACCESSIBLE | NO_OTHER},
    {"inaccessiblememonly", WORD_FUNCTION_HINT, NO_ARGUMENT | NO_OTHER},
    {"inaccessiblemem_or_argmemonly", WORD_FUNCTION_HINT, NO_OTHER},
    {"nonnull dereferenceable dereferenceable_or_null captures range "
     "writable initializes returned immarg elementtype nofpclass nofree noext "
     "allocalign allocptr dead_on_unwind dead_on_return uwtable memory "
     "norecurse nosync "
     "nocallback speculatable allocsize allockind hot "
     "optdebug optforfuzzing builtin nomerge nonlazybind "
     "noprofile skipprofile nodivergencesource nocreateundeforpoison nooutline "
     "denormal_fpenv noipa flatten null_pointer_is_valid vscale_range jumptable "
     "disable_sanitizer_instrumentation "
     "nosanitize_bounds nosanitize_coverage sanitize_address sanitize_memory sanitize_thread "
     "sanitize_hwaddress sanitize_type sanitize_realtime sanitize_realtime_blocking "
     "sanitize_numerical_stability sanitize_alloc_token",
     WORD_HINT, 0},
    {"inreg nest inalloca preallocated byref alignstack swiftself swiftasync swifterror naked "
     "strictfp safestack shadowcallstack speculative_load_hardening fn_ret_thunk_extern "
     "presplitcoroutine sanitize_memtag prefix prologue gc",
     WORD_REFUSED_ATTRIBUTE, 0}};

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
  add_opcodes(lexer, binary, COUNT_OF(binary), WORD_BINARY);
  add_opcodes(lexer, casts, COUNT_OF(casts), WORD_CAST);
  add_opcodes(lexer, vector_operations, COUNT_OF(vector_operations), WORD_VECTOR_OPERATION);
  for (unsigned bit = 0; bit < COUNT_OF(flag_names); bit++)
    if (!(1U << bit & (FLAG_TAIL | FLAG_ZERO_POISON)))
      lexer_add_keywords(lexer, flag_names[bit], WORD_FLAG, 1U << bit);
}
