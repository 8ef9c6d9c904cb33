# The build has three steps: Lua generates the opcode and instruction tables, C compiles, and Lua
# compiles the stock rules into an image. Everything goes into $(BUILD), laid out like an installation.

LUA ?= lua5.4
LUAC ?= luac5.4
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local
LUA_CFLAGS ?= $(shell pkg-config --cflags lua5.4)
FFI_CFLAGS ?= $(shell pkg-config --cflags libffi)
FFI_LIBS ?= $(shell pkg-config --libs libffi)

ifdef SANITIZE
BUILD ?= build/sanitize
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
CFLAGS := -O1 -g
# The interpreter is not instrumented, so it has to start with the runtime loaded.
PRELOAD := LD_PRELOAD=$(shell $(CC) -print-file-name=libasan.so)
endif
BUILD ?= build

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla
COMPILE := -std=c11 -D_DEFAULT_SOURCE -I. -I$(BUILD) $(WARNINGS)
SHARE := $(BUILD)/share/lua/5.4
MODULE := $(BUILD)/lib/lua/5.4/ldag/core.so
IMAGE := $(SHARE)/ldag/stock.image
SEARCH := LUA_PATH_5_4='$(abspath $(SHARE))/?.lua;$(abspath $(SHARE))/?/init.lua;;' \
  LUA_CPATH_5_4='$(abspath $(BUILD))/lib/lua/5.4/?.so;;'

TARGETS := $(sort $(patsubst targets/%/init.lua,%,$(wildcard targets/*/init.lua)))
TABLES := $(BUILD)/generated/opcodes.c $(BUILD)/generated/targets.c \
  $(TARGETS:%=$(BUILD)/generated/%/tables.c)
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o, \
  $(filter-out core/api/%,$(wildcard core/*/*.c $(TARGETS:%=targets/%/*.c)))) \
  $(TABLES:$(BUILD)/%.c=$(BUILD)/objects/%.o)
BINDING_OBJECTS := $(patsubst %.c,$(BUILD)/objects/%.o,$(wildcard bindings/*.c))

# In the order in which they load; the rules of a later script are tried first.
SCRIPTS := scripts/common.lua $(sort $(wildcard scripts/lower/*.lua)) \
  $(sort $(filter-out scripts/common.lua,$(wildcard scripts/*.lua))) \
  $(sort $(wildcard $(TARGETS:%=targets/%/rules/*.lua)))
PACKAGE := $(patsubst lua/%,$(SHARE)/%,$(shell find lua -name '*.lua')) \
  $(patsubst %,$(SHARE)/ldag/%,$(wildcard $(TARGETS:%=targets/%/*.lua)))
GENERATOR := $(filter $(SHARE)/ldag/opcodes.lua $(SHARE)/ldag/generate/%,$(PACKAGE))
RULE_COMPILER := $(filter $(SHARE)/ldag/rules/% $(SHARE)/ldag/targets/%,$(PACKAGE))

.PHONY: all env clean always
.DELETE_ON_ERROR:
.SECONDEXPANSION:

.DEFAULT_GOAL := all

include core/api/library.mk

all: $(PACKAGE) $(MODULE) $(IMAGE) $(BUILD)/bin/ldag $(LIBRARY)

env:
	@echo "export PATH='$(abspath $(BUILD))/bin':\"\$$PATH\" $(SEARCH)"

clean:
	rm -rf build

# Lua modules are precompiled, since parsing them would be most of the start-up time.
$(SHARE)/%.lua: lua/%.lua
	@mkdir -p $(@D)
	@$(LUAC) -o $@ $<

$(SHARE)/ldag/targets/%.lua: targets/%.lua
	@mkdir -p $(@D)
	@$(if $(filter $<,$(SCRIPTS)),cp $< $@,$(LUAC) -o $@ $<)

$(SHARE)/ldag/scripts/%.lua: scripts/%.lua
	@mkdir -p $(@D)
	@cp $< $@

$(BUILD)/bin/ldag: lua/ldag/cli/launcher.lua
	@install -D $< $@

$(BUILD)/generated/opcodes.c: $(GENERATOR)
	@mkdir -p $(@D)
	@$(SEARCH) $(LUA) -e 'require("ldag.generate.opcodes")("$(@D)")'

$(BUILD)/generated/targets.c: $(GENERATOR) $(TARGETS:%=$(BUILD)/generated/%/tables.c)
	@mkdir -p $(@D)
	@$(SEARCH) $(LUA) -e 'require("ldag.generate.registry")("$(@D)", "$(TARGETS)")'

$(BUILD)/generated/%/tables.c: $(GENERATOR) $$(addprefix $(SHARE)/ldag/,$$(wildcard targets/$$*/*.lua))
	@mkdir -p $(@D)
	@$(SEARCH) $(LUA) -e 'require("ldag.generate.target")("$(@D)", "$*")'

define compile
@mkdir -p $(@D)
@echo "CC $<"
@$(CC) $(COMPILE) -fPIC -fvisibility=hidden $(CPPFLAGS) $(CFLAGS) $(SANITIZERS) -MMD -MP -c $< -o $@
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
  | $(PACKAGE)
	@echo "RULES $@"
	@$(SEARCH) $(PRELOAD) $(LUA) -e 'require("ldag.rules.stock").build("$@"$(SCRIPTS:%=, "%"))'

include spec/checks.mk
-include $(CORE_OBJECTS:.o=.d) $(BINDING_OBJECTS:.o=.d)
