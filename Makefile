# Meson does the building; these are the commands that people type.
BUILD ?= build
MESON_OPTIONS ?=
PYTEST_OPTIONS ?=
BENCH_OPTIONS ?=
PREFIX ?= /usr/local
DESTDIR ?=
DEB_FOLDER ?= $(BUILD)
PORTABLE_FOLDER ?= $(BUILD)
FUZZ_SECONDS ?= 60
FUZZ_TARGETS ?=

.PHONY: all install uninstall deb portable docs example events demo test fuzz bench lint format clean

.NOTPARALLEL:

# The unit tests are built only with cmocka, which may have been installed since the build was configured.
all:
	@scripts/install-packages build
	@test -f $(BUILD)/build.ninja || meson setup $(BUILD) $(MESON_OPTIONS)
	@! pkg-config --exists cmocka || grep -q cmocka $(BUILD)/build.ninja || meson setup --reconfigure $(BUILD)
	@ninja -C $(BUILD)

# Some shells pass on the ~ of PREFIX=~/.local as it is.
installed = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))

install: all
	@scripts/install-files "$(BUILD)" "$(installed)"
	@echo "Installed clocktick and vtl in $(installed)/bin"

uninstall:
	@scripts/install-files --remove "$(BUILD)" "$(installed)"

deb: all
	@scripts/install-packages deb
	@scripts/build-deb "$(BUILD)" "$(DEB_FOLDER)"

portable: all
	@scripts/install-packages portable
	@scripts/build-portable "$(BUILD)" "$(PORTABLE_FOLDER)"

# The reference is itself a topic of `help`, so the build is brought up to date again.
docs: all
	$(BUILD)/clocktick help --reference >docs/commands.md
	@ninja -C $(BUILD)

example:
	@scripts/install-packages example
	@$(MAKE) --no-print-directory -C examples/climate OUT=$(abspath $(BUILD))/examples

demo:
	@scripts/install-packages build example
	@$(MAKE) --no-print-directory all example
	@mkdir -p $(BUILD)/demo
	@cd $(BUILD)/demo && "$(CURDIR)/scripts/demo" ..

events: all
	@scripts/install-packages events
	@tables=$$(scripts/fetch-event-tables) && $(BUILD)/clocktick events --import "$$tables"

test:
	@scripts/install-packages build example events test deb portable guest
	@$(MAKE) --no-print-directory all example
	@CLOCKTICK_BUILD=$(BUILD) /usr/bin/python3 -m pytest tests/e2e -n 2 $(PYTEST_OPTIONS)

bench:
	@scripts/install-packages build example bench
	@$(MAKE) --no-print-directory all example
	@CLOCKTICK_BUILD=$(BUILD) /usr/bin/python3 bench/peers.py $(BENCH_OPTIONS)

fuzz: all
	@scripts/install-packages fuzz
	@$(MAKE) --no-print-directory -j 2 -f tests/fuzz/Makefile BUILD=$(BUILD) BRIEF=$(filter 0,$(FUZZ_SECONDS))
	@CLOCKTICK_BUILD=$(BUILD) /usr/bin/python3 tests/fuzz/run.py --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)
	@CLOCKTICK_BUILD=$(BUILD) HYPOTHESIS_STORAGE_DIRECTORY=$(abspath $(BUILD))/fuzz \
	    /usr/bin/python3 -m pytest tests/e2e/properties.py

lint: all
	@scripts/install-packages lint
	@scripts/lint $(BUILD)

format:
	@scripts/install-packages lint
	git ls-files -co --exclude-standard '*.c' '*.h' '*.cc' | xargs clang-format -i

clean:
	rm -rf $(BUILD)
