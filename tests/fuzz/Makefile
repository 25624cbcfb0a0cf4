# Builds the fuzz targets, from the root of the project. Only INSTRUMENTED is compiled again, by clang with
# coverage and sanitizers; whatever else a target calls is taken from the ordinary build.
BUILD ?= build
OUT := $(BUILD)/fuzz

PARSERS := $(addprefix src/,base/cursor.c result/packing.c result/columns.c result/opening.c result/access.c \
    result/scan.c result/read_ahead.c result/summary.c result/repair.c result/schema.c \
    collect/perf/records.c import/perf_data.c import/perf_feed.c import/perf_header.c import/perf_stream.c \
    import/stat_line.c import/stat_output.c import/stat_runs.c import/stat_streams.c \
    events/resolve/spec_builder.c events/kernel_tables/import.c events/kernel_tables/json_entry.c \
    events/resolve/resolve.c events/resolve/settings.c events/syntax/syntax.c events/syntax/terms.c \
    events/kernel_tables/unpack.c formula/evaluate.c formula/parse.c formula/token.c events/analyses/parse.c \
    events/analyses/sections.c cli/vtl/line.c)
READERS := $(shell find $(addprefix src/,base formula isa result events phases ingest import analysis render) \
    -name '*.c')
INSTRUMENTED := $(sort $(PARSERS) $(if $(BRIEF),,$(READERS)))

TARGETS := $(patsubst tests/fuzz/%.c,$(OUT)/%,$(wildcard tests/fuzz/fuzz_*.c))
OBJECTS := $(patsubst %.c,$(OUT)/%.o,$(INSTRUMENTED) tests/fuzz/support.c)
ARCHIVES := $(BUILD)/libcommands.a $(BUILD)/src/libcore.a
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
CFLAGS := -std=gnu17 -O1 -gline-tables-only -D_GNU_SOURCE -DCT_VERSION='"0"' -Isrc -MMD -MP $(SANITIZE) \
    -fsanitize=fuzzer-no-link $(shell pkg-config --cflags glib-2.0 capstone)
LIBRARIES := -liberty $(shell objdump -p $(BUILD)/clocktick | awk '$$1 == "NEEDED" { print "-l:" $$2 }')

.PHONY: targets
targets: $(TARGETS)

$(TARGETS): $(OUT)/%: $(OUT)/tests/fuzz/%.o $(OBJECTS) $(ARCHIVES)
	@clang -fuse-ld=lld $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LIBRARIES)

$(OUT)/%.o: %.c
	@mkdir -p $(@D)
	@clang $(CFLAGS) -c -o $@ $<

-include $(OBJECTS:.o=.d) $(wildcard $(OUT)/tests/fuzz/*.d)
