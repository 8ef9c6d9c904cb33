# The C library. The Makefile includes this. Its objects become one, in which only the public names
# stay global, so that the core's own names cannot clash with a host's.

OBJCOPY ?= objcopy
LUA_LIBS ?= $(shell pkg-config --libs lua5.4)
# LPeg and LuaFileSystem, as the shared libraries that the interpreter would load.
LUA_MODULE_LIBS ?= $(abspath $(foreach name,lpeg lfs, \
  $(shell $(SEARCH) $(LUA) -e 'print(assert(package.searchpath("$(name)", package.cpath)))')))

LIBRARY := $(BUILD)/lib/libldag.a $(BUILD)/include/ldag.h $(BUILD)/lib/pkgconfig/ldag.pc
API_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard bindings/api/*.c))
API_FOLDER := $(BUILD)/objects/bindings/api
# The package but for the command and the tools.
API_FILES := $(IMAGE) \
  $(filter-out $(foreach tool,cc cli prove spec test types,$(SHARE)/ldag/$(tool)/%),$(PACKAGE))

$(API_OBJECTS): COMPILE += $(LUA_CFLAGS) $(FFI_CFLAGS)

$(API_FOLDER)/files.o: bindings/api/files.S $(API_FILES)
	@mkdir -p $(@D)
	@printf 'bundle "%s"\n' $(API_FILES:$(SHARE)/%=%) > $(@D)/bundled.s
	@$(CC) -Wa,-I$(@D),-I$(SHARE) -c $< -o $@

$(BUILD)/lib/libldag.a: $(CORE_OBJECTS) $(BINDING_OBJECTS) $(API_OBJECTS) $(API_FOLDER)/files.o
	@echo "AR $@"
	@$(LD) -r $^ -o $(BUILD)/objects/ldag.o
	@$(OBJCOPY) --localize-hidden --localize-symbol=luaopen_ldag_core $(BUILD)/objects/ldag.o
	@rm -f $@ && $(AR) rcsD $@ $(BUILD)/objects/ldag.o

$(BUILD)/include/ldag.h: bindings/api/ldag.h
	@install -D -m 644 $< $@

# It finds the library from its own place, so a build or an installation can be moved.
$(BUILD)/lib/pkgconfig/ldag.pc: bindings/api/ldag.pc lua/ldag/init.lua
	@mkdir -p $(@D)
	@sed -e "s/@VERSION@/$$(sed -n 's/^  version = "\(.*\)",$$/\1/p' lua/ldag/init.lua)/" \
	  -e 's|@LIBS@|$(strip $(LUA_MODULE_LIBS) $(LUA_LIBS) $(FFI_LIBS))|' $< > $@

-include $(API_OBJECTS:.o=.d)
