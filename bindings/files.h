/* What lua/ldag/files.lua needs from the operating system. */
#ifndef LDAG_BINDINGS_FILES_H
#define LDAG_BINDINGS_FILES_H

#include "bindings/bindings.h"

void bindings_open_files(lua_State *state);

#endif
