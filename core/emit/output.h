/* Turns a module into an object, and into assembly if asked: its functions one by one, then its
 * data. */
#ifndef LDAG_EMIT_OUTPUT_H
#define LDAG_EMIT_OUTPUT_H

#include "core/emit/object.h"
#include "core/target/machine.h"

typedef struct Output Output;

/* `listing` may be NULL. */
Output *output_begin(Module *module, Arena *arena, Buffer *listing);
void output_function(Output *output, const MachineFunction *machine);
Object *output_end(Output *output);

#endif
