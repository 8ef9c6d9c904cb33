/* The bytes of entries and of their abbreviations (DWARF 4, section 7.5). */
#include "core/emit/dwarf.h"
#include "core/support/bits.h"

enum {
  FORM_ADDRESS = 0x01,
  FORM_DATA4 = 0x06,
  FORM_STRING = 0x08,
  FORM_SIGNED = 0x0d,
  FORM_UNSIGNED = 0x0f,
  FORM_REFERENCE = 0x13,
  FORM_SECTION_OFFSET = 0x17,
  FORM_EXPRESSION = 0x18,
  FORM_PRESENT = 0x19
};

enum { OPERATION_ADDRESS = 0x03, OPERATION_IN_FRAME = 0x91, OPERATION_FRAME_ADDRESS = 0x9c };

static const struct {
  uint16_t name; /* Its `DW_AT_` value. */
  uint8_t form;
} attributes[AT_LIMIT] = {[AT_ORIGIN] = {0x31, FORM_REFERENCE},
                          [AT_NAME] = {0x03, FORM_STRING},
                          [AT_FILE] = {0x3a, FORM_UNSIGNED},
                          [AT_LINE] = {0x3b, FORM_UNSIGNED},
                          [AT_TYPE] = {0x49, FORM_REFERENCE},
                          [AT_LOW] = {0x11, FORM_ADDRESS},
                          [AT_LENGTH] = {0x12, FORM_DATA4},
                          [AT_RANGES] = {0x55, FORM_SECTION_OFFSET},
                          [AT_CALL_FILE] = {0x58, FORM_UNSIGNED},
                          [AT_CALL_LINE] = {0x59, FORM_UNSIGNED},
                          [AT_CALL_COLUMN] = {0x57, FORM_UNSIGNED},
                          [AT_FRAME_BASE] = {0x40, FORM_EXPRESSION},
                          [AT_IN_FRAME] = {0x02, FORM_EXPRESSION},
                          [AT_IN_SYMBOL] = {0x02, FORM_EXPRESSION},
                          [AT_LINKAGE_NAME] = {0x6e, FORM_STRING},
                          [AT_BYTE_SIZE] = {0x0b, FORM_UNSIGNED},
                          [AT_BIT_SIZE] = {0x0d, FORM_UNSIGNED},
                          [AT_BYTE_OFFSET] = {0x38, FORM_UNSIGNED},
                          [AT_BIT_OFFSET] = {0x6b, FORM_UNSIGNED},
                          [AT_ENCODING] = {0x3e, FORM_UNSIGNED},
                          [AT_COUNT] = {0x37, FORM_UNSIGNED},
                          [AT_SIGNED_VALUE] = {0x1c, FORM_SIGNED},
                          [AT_UNSIGNED_VALUE] = {0x1c, FORM_UNSIGNED},
                          [AT_DISCRIMINANT] = {0x15, FORM_REFERENCE},
                          [AT_DISCRIMINANT_VALUE] = {0x16, FORM_UNSIGNED},
                          [AT_CONTAINING_TYPE] = {0x1d, FORM_REFERENCE},
                          [AT_INLINE] = {0x20, FORM_UNSIGNED},
                          [AT_EXTERNAL] = {0x3f, FORM_PRESENT},
                          [AT_DECLARATION] = {0x3c, FORM_PRESENT},
                          [AT_PROTOTYPED] = {0x27, FORM_PRESENT},
                          [AT_ARTIFICIAL] = {0x34, FORM_PRESENT},
                          [AT_VECTOR] = {0x2107, FORM_PRESENT},
                          [AT_ENUM_CLASS] = {0x6d, FORM_PRESENT},
                          [AT_PRODUCER] = {0x25, FORM_STRING},
                          [AT_LANGUAGE] = {0x13, FORM_UNSIGNED},
                          [AT_DIRECTORY] = {0x1b, FORM_STRING},
                          [AT_LINES] = {0x10, FORM_SECTION_OFFSET},
                          [AT_NO_BASE] = {0x11, FORM_ADDRESS}};

void piece_hole(Piece *piece, HoleKind kind, uint32_t from, uint32_t to) {
  bool is_length = kind == HOLE_LENGTH || kind == HOLE_OFFSET;
  if (!is_length || piece->is_listed)
    LIST_PUSH(piece->bytes.arena, piece->holes,
              (Hole){(uint32_t)piece->bytes.size, from, to, kind});
  uint64_t value = is_length ? to - from : 0;
  memcpy(buffer_reserve(&piece->bytes, sizeof value), &value, sizeof value);
  piece->bytes.size += kind < HOLE_OFFSET ? 4 : 8;
}

static void put_expression(Piece *piece, Attribute attribute, uint64_t value) {
  Buffer *bytes = &piece->bytes;
  size_t start = bytes->size;
  buffer_byte(bytes, 0);
  if (attribute == AT_IN_FRAME) {
    buffer_byte(bytes, OPERATION_IN_FRAME);
    buffer_signed(bytes, (int64_t)value);
  } else if (attribute == AT_IN_SYMBOL) {
    buffer_byte(bytes, OPERATION_ADDRESS);
    piece_hole(piece, HOLE_SYMBOL, (uint32_t)value, 0);
  } else {
    buffer_byte(bytes, OPERATION_FRAME_ADDRESS);
  }
  bytes->bytes[start] = (char)(bytes->size - start - 1);
}

void piece_die(Piece *piece, uint32_t code, const Die *die) {
  Buffer *bytes = &piece->bytes;
  buffer_unsigned(bytes, code);
  for (uint64_t left = die->shape.attributes; left; left &= left - 1) {
    Attribute attribute = (Attribute)trailing_zeros(left);
    uint64_t value = die->values[attribute].number;
    switch (attributes[attribute].form) {
    case FORM_STRING:
      buffer_append(bytes, die->values[attribute].text, strlen(die->values[attribute].text) + 1);
      break;
    case FORM_UNSIGNED: buffer_unsigned(bytes, value); break;
    case FORM_SIGNED: buffer_signed(bytes, (int64_t)value); break;
    case FORM_REFERENCE: piece_hole(piece, HOLE_ENTRY, (uint32_t)value, 0); break;
    case FORM_ADDRESS:
      if (attribute == AT_LOW)
        piece_hole(piece, HOLE_ADDRESS, (uint32_t)value, 0);
      else
        buffer_integer(bytes, 0, 8);
      break;
    case FORM_DATA4:
      piece_hole(piece, HOLE_LENGTH, (uint32_t)die->values[AT_LOW].number, (uint32_t)value);
      break;
    case FORM_SECTION_OFFSET:
      piece_hole(piece, attribute == AT_RANGES ? HOLE_RANGES : HOLE_SECTION, (uint32_t)value, 0);
      break;
    case FORM_EXPRESSION: put_expression(piece, attribute, value); break;
    default: break;
    }
  }
}

void dwarf_put_abbreviation(Buffer *bytes, uint32_t code, DieShape shape) {
  buffer_unsigned(bytes, code);
  buffer_unsigned(bytes, shape.tag);
  buffer_byte(bytes, shape.has_children);
  for (uint64_t left = shape.attributes; left; left &= left - 1) {
    buffer_unsigned(bytes, attributes[trailing_zeros(left)].name);
    buffer_unsigned(bytes, attributes[trailing_zeros(left)].form);
  }
  buffer_integer(bytes, 0, 2);
}
