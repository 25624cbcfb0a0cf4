# Meson does the building; these are the commands that people type.
BUILD ?= build
MESON_OPTIONS ?=
PYTEST_OPTIONS ?=

.PHONY: all test lint format clean

all:
	@scripts/install-packages build
	@test -f $(BUILD)/build.ninja || meson setup $(BUILD) $(MESON_OPTIONS)
	@ninja -C $(BUILD)

test:
	@scripts/install-packages build example test
	@$(MAKE) --no-print-directory all
	@CLOCKTICK_BUILD=$(BUILD) /usr/bin/python3 -m pytest -n 2 $(PYTEST_OPTIONS)

lint: all
	@scripts/install-packages lint
	@scripts/lint $(BUILD)

format:
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cc' | xargs clang-format -i

clean:
	rm -rf $(BUILD)
