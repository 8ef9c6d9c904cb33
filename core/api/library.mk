# The C library. The Makefile includes this. Its objects become one, in which only the public names
# stay global, so that the core's own names cannot clash with a host's.

OBJCOPY ?= objcopy
LIBRARY := $(BUILD)/lib/libldag.a $(BUILD)/include/ldag.h $(BUILD)/lib/pkgconfig/ldag.pc
API_OBJECTS := $(BUILD)/objects/core/api/ldag.o $(BUILD)/objects/core/api/stock_image.o

$(BUILD)/objects/core/api/stock_image.o: core/api/stock_image.S $(IMAGE)
	@mkdir -p $(@D)
	@$(CC) -DSTOCK_IMAGE='"$(IMAGE)"' -c $< -o $@

$(BUILD)/lib/libldag.a: $(CORE_OBJECTS) $(API_OBJECTS)
	@echo "AR $@"
	@$(LD) -r $^ -o $(BUILD)/objects/ldag.o
	@$(OBJCOPY) --localize-hidden $(BUILD)/objects/ldag.o
	@rm -f $@ && $(AR) rcsD $@ $(BUILD)/objects/ldag.o

$(BUILD)/include/ldag.h: core/ldag.h
	@install -D -m 644 $< $@

# It finds the library from its own place, so a build or an installation can be moved.
$(BUILD)/lib/pkgconfig/ldag.pc: core/api/ldag.pc lua/ldag/init.lua
	@mkdir -p $(@D)
	@sed "s/@VERSION@/$$(sed -n 's/^  version = "\(.*\)",$$/\1/p' lua/ldag/init.lua)/" $< > $@

-include $(BUILD)/objects/core/api/ldag.d
