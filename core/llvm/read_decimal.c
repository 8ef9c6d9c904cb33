/* Decimal numbers, rounded to a float's format. The host has no portable way to a long format, so
   there the number is worked out exactly: d * 10^e is d * 5^e * 2^e. */
#include "core/graph/evaluate.h"
#include "core/graph/long_float.h"
#include "core/llvm/reader.h"
#include <stdio.h>
#include <stdlib.h>

/* `digits` * 10^`exponent`. The text may begin with a sign, and has room for the exponent. */
typedef struct Decimal {
  char digits[MAX_DIGITS + 32];
  size_t length;
  long exponent;
} Decimal;

static void take_apart(const Token *token, Decimal *decimal) {
  bool after_point = false;
  const char *at = token->text, *end = at + token->length;
  decimal->length = 0;
  decimal->exponent = 0;
  for (; at < end && (*at | 32) != 'e'; at++) {
    decimal->exponent -= after_point;
    if (*at == '.') {
      after_point = true;
    } else {
      decimal->digits[decimal->length++] = *at;
    }
  }
  long stated = at + 1 < end ? strtol(at + 1, NULL, 10) : 0;
  decimal->exponent += stated > INT32_MAX ? INT32_MAX : stated < INT32_MIN ? INT32_MIN : stated;
}

/* `strtod` would look for the decimal point of the host's locale, so it is given none. */
uint64_t decimal_to_float(const Token *token, unsigned width) {
  Decimal decimal;
  take_apart(token, &decimal);
  (void)snprintf(decimal.digits + decimal.length, sizeof decimal.digits - decimal.length, "e%ld",
                 decimal.exponent);
  /* Rounding twice would miss the nearest float to 7.038531e-26. */
  return float_to_bits(width == 32 ? strtof(decimal.digits, NULL) : strtod(decimal.digits, NULL),
                       width);
}

/* With an exponent beyond this, any digits give zero or overflow. */
enum { MAX_EXPONENT = 5000 + MAX_DIGITS, KEPT_BITS = 120 };

/* The least significant limb comes first, and the last is not zero. A digit takes under 4 bits, and
   a factor of 5 under 3. */
typedef struct Natural {
  uint32_t limbs[(4 * MAX_DIGITS + 3 * MAX_EXPONENT + KEPT_BITS) / 32 + 2];
  unsigned count;
} Natural;

static void multiply_add(Natural *number, uint32_t factor, uint64_t carry) {
  for (unsigned index = 0; index < number->count; index++, carry >>= 32) {
    carry += (uint64_t)number->limbs[index] * factor;
    number->limbs[index] = (uint32_t)carry;
  }
  if (carry) number->limbs[number->count++] = (uint32_t)carry;
}

/* Returns whether something remains. */
static bool divide(Natural *number, uint32_t divisor) {
  uint64_t rest = 0;
  for (unsigned index = number->count; index--; rest %= divisor) {
    rest = rest << 32 | number->limbs[index];
    number->limbs[index] = (uint32_t)(rest / divisor);
  }
  if (number->count && !number->limbs[number->count - 1]) number->count--;
  return rest;
}

/* Takes as many of `*count` factors as one limb holds. */
static uint32_t take_power(uint32_t base, int *count) {
  uint32_t power = 1;
  for (; *count > 0 && power <= UINT32_MAX / base; --*count) power *= base;
  return power;
}

/* What is dropped leaves a one in the last place kept, so only the final rounding counts. */
bool decimal_to_long_float(const Token *token, Type type, Unsigned128 *bits) {
  Decimal decimal;
  take_apart(token, &decimal);
  Natural number;
  number.count = 0;
  for (size_t index = *token->text == '-' || *token->text == '+'; index < decimal.length; index++)
    multiply_add(&number, 10, (uint64_t)(decimal.digits[index] - '0'));
  int fives = labs(decimal.exponent) > MAX_EXPONENT ? MAX_EXPONENT : (int)labs(decimal.exponent);
  int exponent = decimal.exponent < 0 ? -fives : fives;
  bool is_inexact = false;
  if (exponent < 0) {
    int twos = 3 * fives + KEPT_BITS;
    exponent -= twos;
    while (twos) multiply_add(&number, take_power(2, &twos), 0);
    while (fives) is_inexact |= divide(&number, take_power(5, &fives));
  }
  while (fives) multiply_add(&number, take_power(5, &fives), 0);
  int length = number.count
                   ? (int)(32 * (number.count - 1) + bit_length(number.limbs[number.count - 1]))
                   : 0;
  int excess = length > KEPT_BITS ? length - KEPT_BITS : 0;
  exponent += excess;
  while (excess) is_inexact |= divide(&number, take_power(2, &excess));
  Unsigned128 significand = 0;
  while (number.count) significand = significand << 32 | number.limbs[--number.count];
  return long_float_round(type, *token->text == '-', significand | is_inexact, exponent, bits);
}
