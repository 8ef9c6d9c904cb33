# `make bench` measures ldag beside llc; doc/performance.md gives the method. `PARTS='shapes rules'`
# selects parts. `make bench-manual` also writes the results into that page.

.PHONY: bench bench-manual bench-workbench

BENCH = $(SEARCH) LDAG_BUILD='$(abspath $(BUILD))' $(LUA) spec/bench/run.lua

$(BUILD)/bench/stopwatch: spec/bench/stopwatch.c
	@mkdir -p $(@D)
	@$(CC) $(COMPILE) -O2 $< -o $@

$(BUILD)/bench/count_instructions.so: spec/bench/count_instructions.c
	@mkdir -p $(@D)
	@$(CC) $(COMPILE) -O2 -shared -fPIC -fvisibility=default $< -o $@

bench bench-manual: all $(BUILD)/bench/stopwatch $(BUILD)/bench/count_instructions.so

bench:
	@$(BENCH) $(PARTS)

bench-manual:
	@$(BENCH) --manual doc/performance.md $(PARTS)

# The figures of doc/workbench.md.
bench-workbench: all
	@for part in learn export cycles; do $(SEARCH) $(LUA) spec/bench/$$part.lua || exit; done
