/* Encodes every form of the table with a spread of operands.
   Writes the listing to standard output and the bytes to the file that it is given.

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

/* The other registers of a VEX form change with each call. */
static void encode(Emitter *emitter, FormId id, Register reg, Location rm, int64_t number) {
  const Encoding *form = &x86_forms[id];
  size_t turn = emitter->code.size;
  if (form->ends_in_register) number = XMM0 + (int64_t)(turn / 3 % 16);
  if (form->vex)
    x86_encode_vex(emitter, id, reg,
                   (Register)((form->second_bits >= 128 ? XMM0 : RAX) + turn % 16), rm, number);
  else
    x86_encode(emitter, id, reg, rm, number);
}

static void encode_with_numbers(Emitter *emitter, FormId id, Register reg, Location rm) {
  const Encoding *form = &x86_forms[id];
  if (form->adds_condition) {
    for (int condition = 0; condition < 16; condition++) encode(emitter, id, reg, rm, condition);
    return;
  }
  for (size_t index = 0; index < (form->immediate_bits ? COUNT_OF(numbers) : 1); index++) {
    int64_t number = numbers[index];
    bool is_count = form->immediate_bits == 8 && (form->rm_bits != 8 || form->once_opcode);
    if (!form->immediate_bits ||
        (fits_signed(number, form->immediate_bits) && !(is_count && number < 0)))
      encode(emitter, id, reg, rm, number);
  }
}

static void encode_form(Emitter *emitter, FormId id) {
  const Encoding *form = &x86_forms[id];
  Register reg = form->reg_bits >= 128 ? XMM0 : RAX, rm = form->rm_bits >= 128 ? XMM0 : RAX;
  if (!form->has_modrm || form->takes_register) {
    for (Register number = 0; number < 16; number++) {
      /* The exchange of rax with itself is `nop`, and with another register it has its own form. */
      bool exchange = id == FORM_XCHGQ_O64_RAX || id == FORM_XCHGQ_R64_RM64;
      if (exchange && number % 15 == 0) continue;
      encode_with_numbers(emitter, id, reg + 15 - number, in_register(rm + number));
    }
  }
  if (!form->takes_memory) return;
  static const int32_t offsets[] = {0, -128, 128};
  for (Register number = 0; number < 16; number++) {
    Location place = at_offset(number, offsets[(id + number) % 3]);
    encode(emitter, id, reg + number, place, 3);
    place.index = 15 - number == RSP ? NO_REGISTER : 15 - number;
    place.shift = place.index == NO_REGISTER ? 0 : number % 4;
    encode(emitter, id, reg + 15 - number, place, 3);
  }
  encode(emitter, id, reg + 1, at_index(NO_REGISTER, X86_64_REGISTER_R12, 3), 3);
  encode(emitter, id, reg + 1, at_offset(NO_REGISTER, 8), 3);
  if (id != FORM_LEAL_M_R32 && id != FORM_LEAQ_M_R64)
    encode(emitter, id, reg + 1, at_thread(40), 3);
  encode_with_numbers(emitter, id, reg + 9, at_symbol(LOCATION_SYMBOL, (Reference){0}, -12));
}

int main(int count, char **arguments) {
  Context context;
  Arena arena;
  context_init(&context, NULL, NULL);
  arena_init(&arena, &context);
  Emitter emitter = {.context = &context, .code = {.arena = &arena}, .listing = true};
  for (FormId id = 0; id < FORM_COUNT; id++) encode_form(&emitter, id);
  for (LocationKind kind = LOCATION_GOT; kind <= LOCATION_THREAD_GOT; kind++)
    x86_encode(&emitter, kind == LOCATION_FIXED_GOT ? FORM_LEAQ_M_R64 : FORM_MOVQ_RM64_R64, RAX,
               at_symbol(kind, (Reference){.index = kind}, 0), 0);
  x86_encode_call(&emitter, (Reference){0}, false, false);
  x86_encode_call(&emitter, (Reference){0}, true, true);

  FILE *file = count == 2 ? fopen(arguments[1], "wb") : NULL;
  return !file || fwrite(emitter.code.bytes, emitter.code.size, 1, file) != 1 || fclose(file);
}
