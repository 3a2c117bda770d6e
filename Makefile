# Each target sets up the virtual environment that it needs.
PYTHON ?= python3
CORE := motrix_env_core/native/_core.abi3.so
C_SOURCES := $(wildcard csrc/*/*.c)
C_FILES := $(C_SOURCES) $(wildcard csrc/*/*.h)
PINS := constraints.txt
# An environment is brought up to date after a change to any of these.
RECIPE := $(PINS) pyproject.toml Makefile
# Python compiles only the modules that get imported, and keeps them for the many processes that the tests start.
INSTALL = $(@D)/bin/pip install -q --no-compile -c $(PINS)
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo demo-motrixlab build test docs lint lint-workflow hooks wheels bench clean
.PHONY: test-sweeps test-floors test-motrixlab test-unilab test-training test-sanitizers test-packaging
.PHONY: test-portability test-avx512

demo: build
	.venv/bin/motrix-native run

# A small task's numbers in C, and then a humanoid's whole steps on our simulator.
COMPARE := .venv-motrixlab/bin/python -m motrix_env_core.native.cli compare motrixlab
demo-motrixlab: build .venv-motrixlab/ready
	$(COMPARE) pendulum --import examples.motrixlab_task
	PYTHONPATH=tests/motrixlab/tasks $(COMPARE) g1-wbt-dance --import motrix_envs.locomotion.wbt.g1.dance --sim mujoco-batch

# The tests of threads watch the cores, so they run alone.
PYTEST := .venv/bin/pytest -n auto --maxprocesses 4 --dist loadfile
test: build .venv/ready-test
	$(PYTEST) -m 'not sweep' --ignore tests/runtime/test_threads.py --ignore tests/docs/test_types.py
	.venv/bin/pytest tests/runtime/test_threads.py

test-sweeps: build .venv/ready-test
	$(PYTEST) -m sweep

# The environments share one abi3 extension, built in place. pip builds it first, which only a second make can see.
build: .venv/ready
	@$(MAKE) -s $(CORE)

# setup.py keeps its objects, and compiles again only the files that an edit reaches.
$(CORE): $(C_FILES) setup.py
	.venv/bin/python setup.py -q build_ext --inplace
	touch $@

.venv/ready: $(PINS) pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	$(INSTALL) -e '.[mujoco]' setuptools wheel
	touch $@

EXTRAS := onnx onnxruntime PyYAML imageio imageio-ffmpeg matplotlib
.venv/ready-test: .venv/ready $(RECIPE)
	$(INSTALL) pytest pytest-xdist hypothesis numba scipy ipython $(EXTRAS)
	touch $@

.venv/ready-tools: .venv/ready-test
	$(INSTALL) ruff mypy pydantic types-PyYAML import-linter clang-format clang-tidy pre-commit build abi3audit
	touch $@

# $(call environment,PACKAGES,FIRST): a second environment that sees this checkout
define environment
	test -x $(@D)/bin/pip || $(PYTHON) -m venv $(@D)
	$(if $(2),$(INSTALL) $(2))
	$(INSTALL) pytest hypothesis rich webencodings $(1)
	printf '%s\n' '$(CURDIR)' 'import _motrix_native_startup' \
		> "$$($(@D)/bin/python -c 'import site; print(site.getsitepackages()[0])')/motrix_native.pth"
	touch $@
endef

# The oldest NumPy, Gymnasium and MuJoCo that pyproject.toml allows, on OLDEST_PYTHON if it is set.
FLOORS = $(shell grep -E '^(dependencies|mujoco) =' pyproject.toml | grep -oE '[a-z]+>=[0-9.]+' | tr '>' '=')
.venv-floors/ready: PYTHON := $(or $(OLDEST_PYTHON),$(PYTHON))
.venv-floors/ready: $(RECIPE)
	$(call environment,--only-binary :all: $(FLOORS) scipy $(EXTRAS))

# MotrixLab finds our simulator through the package's metadata.
.venv-motrixlab/ready: .venv/ready $(RECIPE)
	.venv/bin/python setup.py -q egg_info
	$(call environment,'motrix-env-core[numba]==0.4.0' motrix-env-motrixsim==0.4.0 'hydra-core<1.4' \
		mujoco imageio imageio-ffmpeg onnxruntime,--no-deps motrixlab==0.4.0)

.venv-unilab-numba/ready: $(RECIPE)
	$(call environment,'unilab[mujoco]==1.3.3' 'unilab[motrix]==1.3.3' unisim-core==1.7.8,torch)

.venv-unilab-torch/ready: $(RECIPE)
	$(call environment,'unilab[mujoco]==1.5.2' 'unilab[motrix]==1.5.2',torch)

# torch beside a MuJoCo that has its own batch, which UniLab's pin rules out
.venv-torch/ready: $(RECIPE)
	$(call environment,gymnasium 'mujoco>=3.17' 'rsl-rl-lib==6.*' onnx onnxscript onnxruntime pydantic PyYAML,torch)

.venv-torch/ready-bench: .venv-torch/ready
	$(INSTALL) numba scipy tbb matplotlib
	$(INSTALL) --no-deps unilab==1.3.3 unisim-core==1.7.8
	touch $@

test-floors: build .venv-floors/ready
	.venv-floors/bin/pytest $(addprefix tests/,action api cli motion program sim trace tracking)

test-motrixlab: build .venv-motrixlab/ready
	.venv-motrixlab/bin/pytest tests/motrixlab

test-unilab: build .venv-unilab-numba/ready .venv-unilab-torch/ready
	.venv-unilab-numba/bin/pytest tests/unilab
	.venv-unilab-torch/bin/pytest tests/unilab

# One release of each shape, with the unisim-core of its day. Too slow for CI.
UNILAB_SHAPES := 1.0.0:0.1.14:3.10.0 1.2.0:1.2.0 1.3.0:1.4.0 1.3.2:1.7.4 1.4.0:2.0.0 1.5.0:2.1.0
# These two are between the shapes. They get only the parts whose source is another release's.
UNILAB_BETWEEN := 1.3.4:1.7.15 1.3.5:1.7.17
.PHONY: test-unilab-releases unilab-sources
test-unilab-releases: build .venv-unilab-numba/ready
	tests/unilab/each_release.sh '-m tests.unilab.rollout' $(UNILAB_SHAPES) $(UNILAB_BETWEEN)

# The table of the host's functions that we may replace. Read each function that its diff adds.
RECORD_SOURCES := -m tests.unilab.known_sources record build/sources
unilab-sources: build .venv-unilab-numba/ready .venv-unilab-torch/ready
	rm -rf build/sources && mkdir -p build/sources
	for release in numba torch; do \
		TORCHDYNAMO_DISABLE=1 .venv-unilab-$$release/bin/python $(RECORD_SOURCES)/$$release.json || exit; done
	tests/unilab/each_release.sh '$(RECORD_SOURCES)/{}.json' $(UNILAB_SHAPES)
	.venv/bin/python -m tests.unilab.known_sources merge build/sources/*.json

test-training: build .venv-torch/ready
	.venv-torch/bin/pytest tests/training

test-packaging test-portability: test-%: build .venv/ready-tools
	.venv/bin/pytest tests/$*

TESTS_OF_C := tests/kernels tests/entry_points tests/program tests/trace tests/tracking
G1_DATA := MOTRIX_NATIVE_G1_DATA="$${MOTRIX_NATIVE_G1_DATA:-$(CURDIR)/../shared/data/g1}"

# A copy of the package in which the AVX-512 variant is emulated, and is chosen on any CPU.
test-avx512: .venv/ready-test
	rm -rf build/avx512 && mkdir -p build/avx512
	cp -r csrc motrix_env_core tests examples wiki *.py *.md LICENSE pyproject.toml build/avx512
	cp tests/portability/emulated_avx512.c build/avx512/csrc/variants/avx512.c
	cd build/avx512 && export $(G1_DATA) \
		&& CC=gcc CFLAGS="-Wno-psabi -D'__builtin_cpu_supports(feature)=1'" MOTRIX_NATIVE_OPTIMIZE=-O1 \
			../../.venv/bin/python setup.py -q build_ext --inplace \
		&& ../../.venv/bin/python -c 'from motrix_env_core.native import _core as c; assert "avx512" in c.__file__ and c.isa() == "avx512"' \
		&& ../../.venv/bin/python -m pytest -m 'not sweep' -k 'not avx2 and not generic' tests/action $(TESTS_OF_C)

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-wrapv
test-sanitizers: .venv/ready-tools
	rm -rf build/sanitized
	CC=gcc CFLAGS='$(SANITIZE) -g1' LDFLAGS='$(SANITIZE)' MOTRIX_NATIVE_OPTIMIZE=-O1 \
		.venv/bin/python setup.py -q build --build-lib build/sanitized --build-temp build/sanitized/objects
	cp -r tests examples wiki pyproject.toml build/sanitized
	cd build/sanitized && export LD_PRELOAD="$$(gcc -print-file-name=libasan.so) $$(gcc -print-file-name=libstdc++.so)" \
		ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc $(G1_DATA) \
		&& ../../.venv/bin/python -c 'from motrix_env_core.native import _core; assert "sanitized" in _core.__file__' \
		&& ../../.venv/bin/python -m pytest --capture=sys $(TESTS_OF_C)

INCLUDES = $$(.venv/bin/python -c \
	'import numpy, sysconfig; print("-isystem", sysconfig.get_path("include"), "-isystem", numpy.get_include())')
lint: .venv/ready-tools
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/clang-format --dry-run --Werror $(C_FILES) $(wildcard tests/*/*.c benchmarks/*.c)
	.venv/bin/lint-imports
	.venv/bin/mypy
	.venv/bin/pytest -q tests/docs/test_types.py
	.venv/bin/clang-tidy --quiet $(C_SOURCES) -- -std=gnu11 -Icsrc -DPy_LIMITED_API=0x030A0000 $(INCLUDES)

.venv-docs/ready: $(RECIPE)
	$(call environment,gymnasium mkdocs mkdocs-material mkdocstrings-python)

# The manual as a site in build/site. A broken link or a public name that the reference lacks fails the build.
docs: build .venv-docs/ready
	rm -rf build/pages && mkdir -p build/pages/examples
	cp -r README.md CHANGELOG.md CONTRIBUTING.md wiki build/pages
	cp examples/*.py build/pages/examples
	.venv-docs/bin/mkdocs build
	.venv-docs/bin/python -m tests.docs.check_site build/site/wiki/api.html

.venv-actionlint/ready: $(PINS)
	micromamba create -q -y -p $(CURDIR)/$(@D) -c conda-forge $$(grep ^actionlint $(PINS))
	touch $@

lint-workflow: .venv-actionlint/ready
	.venv-actionlint/bin/actionlint

hooks: .venv/ready-tools
	.venv/bin/pre-commit install

.venv-wheels/ready: $(PINS)
	$(PYTHON) -m venv $(@D)
	$(INSTALL) cibuildwheel
	touch $@

# On Linux this needs Docker.
wheels: .venv-wheels/ready
	.venv-wheels/bin/cibuildwheel

bench: build .venv-torch/ready-bench
	.venv-torch/bin/python -m benchmarks.kernels
	.venv-torch/bin/python -m benchmarks.figure
	.venv-torch/bin/python -m benchmarks.jit
	.venv-torch/bin/python -m benchmarks.drop_in

.PHONY: bench-env bench-hosts bench-threads
bench-threads: build .venv-torch/ready-bench
	.venv-torch/bin/python -m benchmarks.threads

bench-env: build .venv-torch/ready-bench
	.venv-torch/bin/python -m benchmarks.env $(if $(ENVS),--envs $(ENVS))
	.venv-torch/bin/python -m benchmarks.tuned_env
	.venv-torch/bin/python -m benchmarks.physics_options

ONE_THREAD := NUMBA_NUM_THREADS=1 OMP_NUM_THREADS=1
bench-hosts: build .venv-motrixlab/ready .venv-unilab-numba/ready .venv-unilab-torch/ready
	$(ONE_THREAD) NUMBA_CACHE_DIR="$$(mktemp -d)" .venv-motrixlab/bin/python -m benchmarks.motrixlab $(if $(TASKS),--folder $(TASKS))
	for release in numba torch; do for task in g1_motion_tracking g1_walk_flat go2_joystick_flat; do \
		.venv-unilab-$$release/bin/python -m benchmarks.unilab --task $$task --envs 1024 || exit; \
		.venv-unilab-$$release/bin/python -m benchmarks.unilab --task $$task --envs 1024 --tune-physics || exit; done; done

clean:
	rm -rf .venv .venv-* build dist wheelhouse *.egg-info $(CORE)
