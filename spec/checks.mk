# Specs, linters and formatters. The Makefile includes this.

.PHONY: test lint lint-changed format

SPECS ?= spec
CLANG_FORMAT ?= clang-format-22
CLANG_TIDY ?= clang-tidy-22
FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard))
C_FILES = $(filter-out spec/programs/%,$(filter %.c %.h,$(FILES)))
LUA_FILES = $(filter %.lua,$(FILES))

test: all
	@$(SEARCH) $(PRELOAD) LDAG_BUILD='$(abspath $(BUILD))' $(LUA) $$(command -v busted) \
	  --output=spec/support/report.lua $(BUSTED_FLAGS) $(SPECS)

format:
	@f="$(filter $(shell git status --porcelain -uall | cut -c4-),$(C_FILES))"; [ -z "$$f" ] || $(CLANG_FORMAT) -i $$f
	@f="$(filter $(shell git status --porcelain -uall | cut -c4-),$(LUA_FILES))"; [ -z "$$f" ] || stylua $$f

# make lint-changed ONLY='core/llvm spec/llvm'
lint-changed: $(TABLES)
	$(CLANG_FORMAT) --dry-run -Werror core/graph/type.h $(filter $(ONLY:%=%%),$(C_FILES))
	stylua --check lua/ldag/opcodes.lua $(filter $(ONLY:%=%%),$(LUA_FILES))
	luacheck -q lua/ldag/opcodes.lua $(filter $(ONLY:%=%%),$(LUA_FILES))
	nice -n 19 $(CLANG_TIDY) --quiet core/support/context.c $(filter %.c,$(filter $(ONLY:%=%%),$(C_FILES))) -- $(COMPILE) $(LUA_CFLAGS) $(FFI_CFLAGS)
