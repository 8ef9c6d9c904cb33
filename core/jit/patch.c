/* Applies the relocations that a target's description declares, and writes its bits of glue. */
#include "core/jit/patch.h"
#include "core/emit/expansion.h"

enum { PAGE_MASK = 0xfff };

const RelocationForm *patch_form(const Encoder *encoder, uint32_t type) {
  const RelocationForm *end = encoder->relocations + encoder->relocation_count;
  for (const RelocationForm *form = encoder->relocations; form < end; form++)
    if (form->type == type && form->aim != AIM_UNSUPPORTED) return form;
  return NULL;
}

uint64_t patch_value(const RelocationForm *form, uint64_t target, uint64_t place, uint64_t base) {
  switch ((RelocationOrigin)form->origin) {
  case FROM_PLACE: return target - place;
  case FROM_PAGE: return (target & ~(uint64_t)PAGE_MASK) - (place & ~(uint64_t)PAGE_MASK);
  case FROM_BASE: return target - base;
  default: return target;
  }
}

bool patch_apply(const RelocationForm *form, uint8_t *code, uint64_t value) {
  if (form->low_bits) value += (value >> (form->low_bits - 1) & 1) << form->low_bits;
  const BitField *field = &form->field;
  if ((int64_t)value < field->minimum || (int64_t)value > field->maximum ||
      value & (field->multiple - 1))
    return false;
  for (uint64_t bits = field_place(field, (int64_t)value); bits; bits >>= 8)
    *code++ |= (uint8_t)bits;
  return true;
}

bool patch_write_thunk(const Encoder *encoder, const Thunk *thunk, uint8_t *draft,
                       const uint8_t *address, const uint8_t *slot) {
  bool fits = true;
  memcpy(draft, encoder->text + thunk->code, thunk->size);
  for (const ThunkPatch *patch = thunk->patches; patch < thunk->patches + thunk->patch_count;
       patch++) {
    const RelocationForm *form = &encoder->relocations[patch->relocation];
    uint64_t target = (uintptr_t)slot + (uint64_t)patch->addend;
    fits &= patch_apply(form, draft + patch->offset,
                        patch_value(form, target, (uintptr_t)address + patch->offset, 0));
  }
  return fits;
}
