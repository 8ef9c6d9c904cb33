# Specs, linters and formatters. The Makefile includes this.

.PHONY: test specs races mutate sweep prove prove-quick lint lint-files check-types format

SPECS ?= spec
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22

test:
	@spec/support/require build test $(if $(SANITIZE),sanitize)
	@$(MAKE) $(IN_PARALLEL) specs

export BUSTED_FLAGS
specs: all
	@PATH='$(abspath $(BUILD))/bin':"$$PATH" $(SEARCH) LUA='$(or $(HOST),$(LUA))' \
	  LDAG_BUILD='$(abspath $(BUILD))' LDAG_SANITIZERS='$(SANITIZERS)' \
	  spec/support/run-specs $(JOBS) $(SPECS)

races:
	@$(MAKE) test SANITIZE=thread SPECS='spec/api/jobs_spec.lua spec/embed/c_api_spec.lua'

# Every vector operation, at each type and with each user, against the interpreter.
SWEEP_SEED ?= 1
sweep:
	@LDAG_SWEEP_SEED=$(SWEEP_SEED) $(MAKE) specs SPECS=spec/lower/sweep_spec.lua

# Plants one-line faults in a copy of the project, and fails if the specs miss one.
MUTANTS ?= 36
MUTATE_SEED ?= 1
mutate: all
	@spec/support/require build test
	@$(LUA) spec/mutate/run.lua $(BUILD) $(MUTATE_SEED) $(MUTANTS) $(MUTATE_AREAS)

# The stock rules that spec/prove/proofs.txt does not have. None may be refuted or vacuous, and four in
# five of all must be proved. `prove` updates that file; see spec/prove/stock.lua for the other modes.
PROVE ?= record
prove-quick: PROVE := changed
prove prove-quick: all
	@$(SEARCH) $(LUA) spec/prove/stock.lua $(JOBS) $(PROVE)

ifneq ($(filter lint-files format,$(MAKECMDGOALS)),)
FILES := $(wildcard $(shell git ls-files --cached --others --exclude-standard -- $(ONLY)))
endif
C_FILES := $(filter %.c %.h,$(FILES))
LUA_FILES := $(filter %.lua %.rockspec,$(FILES))
SHELL_FILES := $(if $(FILES),$(shell grep -lE '^.!/bin/(ba)?sh$$' $(filter-out %.md,$(FILES))))
# These are input for ldag. They include whole libraries, or do on purpose what a linter rejects.
TIDY_FILES := $(filter-out spec/programs/real/% spec/programs/naive/% spec/programs/unseen/% spec/debug/% spec/inline_assembly/% doc/demo/%,$(filter %.c,$(FILES)))
LINT_FLAGS = $(COMPILE) -Ibindings/api $(LUA_CFLAGS) $(FFI_CFLAGS)

# ONLY names the folders or files to check, where the default is all.
# A stamp in $(BUILD)/lint says that a file has passed, so only what has changed is checked again.
lint:
	@$(MAKE) $(IN_PARALLEL) --keep-going --output-sync lint-files $(if $(ONLY),,check-types)

lint-files: $(C_FILES:%=$(BUILD)/lint/%.format) $(TIDY_FILES:%=$(BUILD)/lint/%.tidy) \
  $(LUA_FILES:%=$(BUILD)/lint/%.check) $(SHELL_FILES:%=$(BUILD)/lint/%.shell)

stamp = @mkdir -p $(@D) && touch $@

$(BUILD)/lint/%.format: % .clang-format
	@$(CLANG_FORMAT) --dry-run -Werror $<
	$(stamp)

# clang-tidy gives clang's own warnings too.
$(BUILD)/lint/%.tidy: % .clang-tidy | $(TABLES)
	@mkdir -p $(@D)
	@gcc $(LINT_FLAGS) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	@$(CLANG_TIDY) --quiet $< -- $(LINT_FLAGS) -fno-caret-diagnostics
	$(stamp)

$(BUILD)/lint/%.check: % .luacheckrc .stylua.toml
	@stylua --check $<
	@report=$$(luacheck --formatter plain $<) || { echo "$$report"; false; }
	$(stamp)

$(BUILD)/lint/%.shell: %
	@shellcheck $<
	$(stamp)

# .luarc.json leaves the specs out.
check-types:
	@lua-language-server --check=. --checklevel=Warning --logpath=$(BUILD)/lint/types \
	  --metapath=$(BUILD)/lint/meta

format:
	@$(if $(C_FILES),$(CLANG_FORMAT) -i $(C_FILES))
	@$(if $(LUA_FILES),stylua $(LUA_FILES))

-include $(TIDY_FILES:%=$(BUILD)/lint/%.tidy.d)
