/* The ELFv2 calling convention. */
#ifndef LDAG_PPC64LE_CONVENTION_H
#define LDAG_PPC64LE_CONVENTION_H

#include "core/target/convention.h"

extern const Convention ppc64le_convention;

#endif
