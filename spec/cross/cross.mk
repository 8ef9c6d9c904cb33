# `make cross-jit` builds the core for each target, and runs programs through its JIT under QEMU.
# `make cross-jit/riscv64` does so for one.

CROSS_SOURCES := $(wildcard core/*/*.c $(TARGETS:%=targets/%/*.c)) $(TABLES) spec/cross/host.c
cross_compiler = $(shell $(LUA) -e 'print(require("spec.support.toolchain").tool("$(1)", "gcc"))')

.PHONY: cross-jit
cross-jit: $(TARGETS:%=cross-jit/%)

$(BUILD)/cross/%: $(CROSS_SOURCES) $(wildcard core/*/*.h)
	@mkdir -p $(@D)
	@echo "CC $@"
	@$(call cross_compiler,$*) $(COMPILE) $(CROSS_SOURCES) -pthread -Wl,--no-as-needed -lm -o $@

$(TARGETS:%=cross-jit/%): cross-jit/%: $(BUILD)/cross/% package
	@$(SEARCH) LDAG_IMAGE='$(IMAGE)' $(LUA) spec/cross/jit.lua $* $<
