/* What lua/ldag/parallel.lua needs from the operating system. */
#ifndef LDAG_BINDINGS_PROCESSES_H
#define LDAG_BINDINGS_PROCESSES_H

#include "bindings/bindings.h"

void bindings_open_processes(lua_State *state);

#endif
