# Short cuts over Meson. On Debian and Ubuntu they first install the packages that are missing.
#
#   make                builds the stack in build/
#   make demo           runs vector add from PTX twice: the JIT, then the cache
#   make test           runs the tests, with those that need nvcc if it is installed
#   make test-clients   installs the newest PyTorch, CuPy and others, and runs them on the software GPU
#   make lint           checks the format and runs the linters

BUILD ?= build
MESON_OPTIONS ?=
TEST_OPTIONS ?=
CLIENT_OPTIONS ?=

PACKAGES = gcc g++ libc6-dev meson pkg-config python3 \
	libelf-dev libdw-dev libzstd-dev liblz4-dev libxxhash-dev libdrm-dev libpciaccess-dev libmd-dev
test: PACKAGES += git
test-clients: PACKAGES += gcc-offload-nvptx
lint: PACKAGES += git clang-format clang-tidy shellcheck

SUDO = $(if $(filter 0,$(shell id -u)),,sudo)
SOURCES = git ls-files -z

all: configured
	meson configure $(BUILD) -Dlock_ranks=false
	ninja -C $(BUILD)

demo: configured
	ninja -C $(BUILD) stack $(basename $(wildcard examples/*.c))
	@examples/demo.sh $(BUILD)

test: configured
	meson configure $(BUILD) -Dnvcc_tests=all -Dlock_ranks=true
	@rm -f $(BUILD)/meson-logs/testlog.json
	ninja -C $(BUILD)
	-meson test -C $(BUILD) --no-rebuild --print-errorlogs $(TEST_OPTIONS)
	@python3 tests/support/report.py $(BUILD)/meson-logs/testlog.json

test-clients: configured
	ninja -C $(BUILD) stack
	tests/system/clients/releases.py $(BUILD)/doorbell $(CLIENT_OPTIONS)

# clang-tidy needs the generated headers. ruff and mypy come from PyPI. mypy takes one folder at a time, since scripts
# in different folders share names.
lint: all
	$(SOURCES) '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
	$(SOURCES) '*.c' | xargs -0 -n 8 -P $$(nproc) clang-tidy --quiet -p $(BUILD) --extra-arg=-fno-caret-diagnostics
	git grep -lzE '^#!.*\b(ba)?sh$$' -- ':!*.md' | xargs -0 shellcheck -x
	ruff check
	$(SOURCES) '*.py' | xargs -0 dirname | sort -u | xargs -I{} sh -c 'mypy {}/*.py'

configured: packages
	@test -f $(BUILD)/build.ninja || meson setup $(BUILD) $(MESON_OPTIONS)
	@ninja -C $(BUILD) build.ninja >/dev/null # so that an older build folder knows new options

packages:
	@command -v dpkg-query >/dev/null || exit 0; \
	missing=$$(for name in $(PACKAGES); do \
		dpkg-query -W -f '$${Status}\n' $$name 2>/dev/null | grep -q 'ok installed' || echo $$name; \
	done); \
	test -z "$$missing" || { \
		echo Installing $$missing; \
		$(SUDO) apt-get update -q && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -q -y --no-install-recommends $$missing; \
	}

clean:
	rm -rf $(BUILD)

.PHONY: all demo test test-clients lint configured packages clean
