/* Encodes every form of the table with a spread of operands.
   Writes the listing to standard output and the bytes to the first file that it is given. The
   second has 64 bytes for each form: whether its r/m field takes only memory, and its step.

   The emitter's services are stand-ins: symbols are left unrelocated, as in an object file. */
#include "core/support/bits.h"
#include "targets/x86-64/encode.h"
#include <stdio.h>

void emit_text(Emitter *emitter, const char *format, ...) {
  (void)emitter;
  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
}

const char *emit_name(Emitter *emitter, Reference reference) {
  (void)emitter;
  return reference.index == LOCATION_THREAD_GOT ? "thread_local" : "outside";
}

void emit_relocation(Emitter *emitter, size_t offset, uint32_t type, Reference reference,
                     int64_t addend) {
  (void)emitter, (void)reference;
  printf("# relocation %zu %u %lld\n", offset, type, (long long)addend);
}

static const int64_t numbers[] = {1,     0,         -1,        7,         127,       -128,     128,
                                  -4660, INT16_MAX, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};

bool symbol_is_large(const Module *module, const Symbol *symbol) {
  (void)module, (void)symbol;
  return false;
}

static bool is_named(const Step *form, const char *name) {
  return !strncmp((const char *)form + form->mnemonic, name, strlen(name));
}

/* The other registers of a VEX form change with each call. */
static void encode(Emitter *emitter, const Step *form, Register reg, Location rm, int64_t number) {
  size_t turn = emitter->code.size;
  Register second = (Register)((form->second_bytes >= 16 ? XMM0 : RAX) + turn % 16);
  if (form->traits & ENDS_IN_REGISTER) number = XMM0 + (int64_t)(turn / 3 % 16);
  if (form->kind == STEP_VEX)
    x86_encode_vex(emitter, form, reg, second, rm, number);
  else
    x86_encode(emitter, form, reg, rm, number);
}

static void encode_with_numbers(Emitter *emitter, const Step *form, Register reg, Location rm) {
  if (form->traits & ADDS_CONDITION) {
    for (int condition = 0; condition < 16; condition++) encode(emitter, form, reg, rm, condition);
    return;
  }
  for (size_t index = 0; index < (form->immediate_bytes ? COUNT_OF(numbers) : 1); index++) {
    int64_t number = numbers[index];
    bool is_count = form->immediate_bytes == 1 && (form->rm_bytes != 1 || form->once_opcode);
    if (!form->immediate_bytes ||
        (fits_signed(number, 8u * form->immediate_bytes) && !(is_count && number < 0)))
      encode(emitter, form, reg, rm, number);
  }
}

static void encode_in_memory(Emitter *emitter, const Step *form, Register reg) {
  static const int32_t offsets[] = {0, -128, 128};
  for (Register number = 0; number < 16; number++) {
    Location place = at_offset(number, offsets[(form->opcode + number) % 3]);
    encode(emitter, form, reg + number, place, 3);
    place.index = 15 - number == RSP ? NO_REGISTER : 15 - number;
    place.shift = place.index == NO_REGISTER ? 0 : number % 4;
    encode(emitter, form, reg + 15 - number, place, 3);
  }
  encode(emitter, form, reg + 1, (Location){LOCATION_MEMORY, NO_REGISTER, 12, 3, 0, {0}}, 3);
  encode(emitter, form, reg + 1, at_offset(NO_REGISTER, 8), 3);
  if (!is_named(form, "lea") && !is_named(form, "notrack"))
    encode(emitter, form, reg + 1,
           (Location){LOCATION_THREAD, NO_REGISTER, NO_REGISTER, 0, 40, {0}}, 3);
  Location symbol = at_symbol((Reference){0}, -12);
  encode_with_numbers(emitter, form, reg + 9, symbol);
  bool is_load = is_named(form, "movq") && form->opcode == 0x8b;
  for (LocationKind kind = LOCATION_GOT; kind <= LOCATION_THREAD_GOT; kind++) {
    symbol = at_symbol((Reference){.index = kind}, 0);
    symbol.kind = kind;
    if (kind == LOCATION_FIXED_GOT ? is_named(form, "leaq") : is_load)
      encode(emitter, form, RAX, symbol, 0);
  }
}

static void encode_form(Emitter *emitter, const Step *form, bool only_memory) {
  if (form->kind == STEP_CALL) {
    x86_encode_call(emitter, form, (Reference){0});
    return;
  }
  Register reg = form->reg_bytes >= 16 ? XMM0 : RAX, rm = form->rm_bytes >= 16 ? XMM0 : RAX;
  for (Register number = 0; !only_memory && number < 16; number++) {
    /* The exchange of rax with itself is `nop`, and with another register it has its own form. */
    if (!is_named(form, "xchgq") || number % 15)
      encode_with_numbers(emitter, form, reg + 15 - number, in_register(rm + number));
  }
  if (form->traits & TAKES_MEMORY) encode_in_memory(emitter, form, reg);
}

int main(int count, char **arguments) {
  Context context;
  Arena arena;
  context_init(&context, NULL, NULL);
  arena_init(&arena, &context);
  Symbol outside = {0};
  Module module = {.symbols = {&outside, 1, 1}};
  Emitter emitter = {
      .context = &context, .module = &module, .code = {.arena = &arena}, .listing = true};
  FILE *forms = count == 3 ? fopen(arguments[2], "rb") : NULL;
  Step steps[2];
  for (int only_memory; forms && (only_memory = fgetc(forms)) != EOF && fread(steps, 63, 1, forms);)
    encode_form(&emitter, steps, only_memory);

  FILE *file = forms ? fopen(arguments[1], "wb") : NULL;
  return !file || fwrite(emitter.code.bytes, emitter.code.size, 1, file) != 1 || fclose(file);
}
