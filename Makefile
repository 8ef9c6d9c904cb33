# The build has three steps: Lua generates the opcode and instruction tables, C compiles, and Lua
# compiles the stock rules into an image. Everything goes into $(BUILD), laid out like an installation.

LUA ?= lua5.4
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LUADIR ?= $(PREFIX)/share/lua/5.4
LUA_LIBDIR ?= $(PREFIX)/lib/lua/5.4
LUA_CFLAGS ?= $(shell pkg-config --cflags lua5.4)
FFI_CFLAGS ?= $(shell pkg-config --cflags libffi)
FFI_LIBS ?= $(shell pkg-config --libs libffi)

ifeq ($(SANITIZE),thread)
BUILD ?= build/races
SANITIZERS := -fsanitize=thread
SANITIZER_RUNTIME := libtsan.so
else ifdef SANITIZE
BUILD ?= build/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZER_RUNTIME := libasan.so
endif
ifdef SANITIZE
CFLAGS := -O1 -g
HOST := $(BUILD)/bin/lua5.4
endif
BUILD ?= build

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMPILE := -std=c11 -D_DEFAULT_SOURCE -I. -I$(BUILD) $(WARNINGS)
SHARE := $(BUILD)/share/lua/5.4
MODULE := $(BUILD)/lib/lua/5.4/ldag/core.so
IMAGE := $(SHARE)/ldag/stock.image
BUNDLE := $(SHARE)/ldag/cli/bundle.lua

# Lua looks in the build, then in the tree of rocks if LuaRocks names one, then where it would anyway.
TREES := $(abspath $(BUILD) $(ROCKS_TREE))
search = '$(subst ; ,;,$(foreach tree,$(TREES),$(1:%=$(tree)/%;)))$(or $($(2)_5_4),$($(2)),;)'
SEARCH := LUA_PATH_5_4=$(call search,share/lua/5.4/?.lua share/lua/5.4/?/init.lua,LUA_PATH) \
  LUA_CPATH_5_4=$(call search,lib/lua/5.4/?.so,LUA_CPATH)

TARGETS := $(sort $(patsubst targets/%/init.lua,%,$(wildcard targets/*/init.lua)))
TABLES := $(BUILD)/generated/opcodes.c $(BUILD)/generated/targets.c \
  $(TARGETS:%=$(BUILD)/generated/%/tables.c)
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o, \
  $(wildcard core/*/*.c $(TARGETS:%=targets/%/*.c))) \
  $(TABLES:$(BUILD)/%.c=$(BUILD)/objects/%.o)
BINDING_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard bindings/*.c))

# In the order in which they load; the rules of a later script are tried first.
FIRST_SCRIPTS := scripts/common.lua scripts/pipeline.lua
SCRIPTS := $(FIRST_SCRIPTS) $(sort $(wildcard scripts/lower/*.lua)) \
  $(sort $(filter-out $(FIRST_SCRIPTS),$(wildcard scripts/*.lua))) \
  $(sort $(wildcard scripts/optimize/*.lua)) \
  $(sort $(wildcard $(TARGETS:%=targets/%/rules/*.lua)))
PACKAGE := $(patsubst lua/%,$(SHARE)/%,$(shell find lua -name '*.lua' -o -name '*.c')) \
  $(patsubst %,$(SHARE)/ldag/%,$(wildcard $(TARGETS:%=targets/%/*.lua)))
GENERATOR := $(filter $(addprefix $(SHARE)/ldag/,opcodes.lua type_rules.lua words.lua keys.lua \
  rules/mistake.lua generate/% target/%),$(PACKAGE))
RULE_COMPILER := $(filter $(SHARE)/ldag/keys.lua $(SHARE)/ldag/rules/% $(SHARE)/ldag/target%,$(PACKAGE))

.PHONY: all package env demo install install-lua clean always
.DELETE_ON_ERROR:
.SECONDEXPANSION:

.DEFAULT_GOAL := all

include bindings/api/library.mk

all: package $(LIBRARY)

package: $(PACKAGE) $(BUNDLE) $(MODULE) $(IMAGE) $(BUILD)/bin/ldag

env:
	@echo "export PATH='$(abspath $(BUILD))/bin':\"\$$PATH\" $(SEARCH)"

# `demo` and `test` start a make of their own, which may rely on what they have just installed.
JOBS ?= $(shell nproc)
IN_PARALLEL = --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

demo:
	@spec/support/require build demo
	@$(MAKE) $(IN_PARALLEL) package
	@PATH='$(abspath $(BUILD))/bin':"$$PATH" doc/demo/run $(BUILD)/demo

install: install-lua $(LIBRARY)
	for file in $(LIBRARY:$(BUILD)/%=%); do \
	  install -D -m 644 $(BUILD)/$$file '$(DESTDIR)$(PREFIX)'/$$file || exit; done

install-lua: package
	@for file in $(patsubst $(SHARE)/%,%,$(PACKAGE) $(BUNDLE) $(IMAGE) $(SCRIPTS:%=$(SHARE)/ldag/%)); do \
	  install -D -m 644 $(SHARE)/$$file '$(DESTDIR)$(LUADIR)'/$$file || exit; done
	install -D $(MODULE) '$(DESTDIR)$(LUA_LIBDIR)/ldag/core.so'
	install -D $(BUILD)/bin/ldag '$(DESTDIR)$(BINDIR)/ldag'

clean:
	rm -rf build

# Lua modules are precompiled, since parsing them would be most of the start-up time. Scripts,
# targets and type definitions stay text, for people and their editors to read.
TEXTS := $(SCRIPTS) targets/% lua/ldag/types/% %.c
define place_lua
@mkdir -p $(@D)
@$(if $(filter $(TEXTS),$<),cp $< $@,$(LUA) -e 'io.write(string.dump(assert(loadfile "$<")))' > $@)
endef

$(SHARE)/%.lua: lua/%.lua
	$(place_lua)

$(SHARE)/%.c: lua/%.c
	$(place_lua)

$(SHARE)/ldag/targets/%.lua: targets/%.lua
	$(place_lua)

$(SHARE)/ldag/scripts/%.lua: scripts/%.lua
	$(place_lua)

# All that `ldag compile` needs.
BUNDLED := argparse ldag $(addprefix ldag.,backend files module rules rules.image cli \
  $(addprefix cli.,arguments compile failure session))
$(BUNDLE): $(PACKAGE)
	@$(SEARCH) $(LUA) -e 'require("ldag.generate.bundle")("$(BUNDLED)")' > $@

# Going through `env` would be a tenth of the time that a small file takes.
$(BUILD)/bin/ldag: lua/ldag/cli/launcher.lua
	@mkdir -p $(@D)
	@sed $(if $(HOST),'',"1c#!$$(command -v $(LUA))") $< > $@
	@chmod +x $@

# The interpreter is not instrumented, so it has to start with the sanitizers' runtime loaded. A copy
# that needs the runtime, unlike LD_PRELOAD, spares the programs that it starts.
$(BUILD)/bin/lua5.4:
	@mkdir -p $(@D)
	@patchelf --add-needed "$$($(CC) -print-file-name=$(SANITIZER_RUNTIME))" \
	  --output $@ "$$(command -v $(LUA))"

$(BUILD)/generated/opcodes.c: $(GENERATOR)
	@mkdir -p $(@D)
	@$(SEARCH) $(LUA) -e 'require("ldag.generate.opcodes")("$(@D)")'

$(BUILD)/generated/targets.c: $(GENERATOR) $(TARGETS:%=$(BUILD)/generated/%/tables.c)
	@mkdir -p $(@D)
	@$(SEARCH) $(LUA) -e 'require("ldag.generate.registry")("$(@D)", "$(TARGETS)")'

# A header is written with its table, but only if it differs. The empty recipe makes make look again.
$(TABLES:.c=.h): %.h: %.c ;
$(BUILD)/generated/templates.h: $(BUILD)/generated/targets.c ;

$(BUILD)/generated/%/tables.c: $(GENERATOR) $$(addprefix $(SHARE)/ldag/,$$(wildcard targets/$$*/*.lua))
	@mkdir -p $(@D)
	@$(SEARCH) $(LUA) -e 'require("ldag.generate.target")("$(@D)", "$*")'

# Builds in different folders give the same bytes. The compiler takes its folder from $PWD.
PLACELESS = "-ffile-prefix-map=$$PWD=." '-ffile-prefix-map=$(BUILD)=build'

define compile
@mkdir -p $(@D)
@echo "CC $<"
@$(CC) $(COMPILE) -fPIC -fvisibility=hidden $(PLACELESS) $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) \
  -MMD -MP -c $< -o $@
endef

$(BINDING_OBJECTS): COMPILE += $(LUA_CFLAGS) $(FFI_CFLAGS)

$(BUILD)/objects/%.o: %.c | $(TABLES)
	$(compile)

$(BUILD)/objects/generated/%.o: $(BUILD)/generated/%.c | $(TABLES)
	$(compile)

$(MODULE): $(CORE_OBJECTS) $(BINDING_OBJECTS)
	@mkdir -p $(@D)
	@echo "LINK $@"
	@$(CC) -shared $(CFLAGS) $(SANITIZERS) $(LDFLAGS) $^ $(FFI_LIBS) -lm -o $@

# Changes when a script is added or removed.
$(BUILD)/generated/scripts.list: always
	@mkdir -p $(@D)
	@echo '$(SCRIPTS)' | cmp -s - $@ || echo '$(SCRIPTS)' > $@

$(IMAGE): $(MODULE) $(RULE_COMPILER) $(SCRIPTS:%=$(SHARE)/ldag/%) $(BUILD)/generated/scripts.list \
  | $(PACKAGE) $(HOST)
	@echo "RULES $@"
	@$(SEARCH) $(or $(HOST),$(LUA)) -e 'require("ldag.rules.stock").build("$@"$(SCRIPTS:%=, "%"))'

include spec/checks.mk spec/requests/requests.mk spec/fuzz/fuzz.mk spec/bench/bench.mk spec/cross/cross.mk
include spec/projects/projects.mk
-include $(CORE_OBJECTS:.o=.d) $(BINDING_OBJECTS:.o=.d)
