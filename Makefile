VENV := .venv
BIN := $(VENV)/bin
VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
SUDO := $(shell [ "$$(id -u)" = 0 ] || echo sudo)
# Debian puts nats-server outside an ordinary user's PATH.
export PATH := $(PATH):/usr/sbin

# $(call need,PROGRAM,PACKAGES) installs the system's PACKAGES unless PROGRAM is there.
need = command -v $(1) >/dev/null || \
	if command -v apt-get >/dev/null; then $(SUDO) apt-get update -qq && \
		$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(2); \
	elif command -v brew >/dev/null; then brew install $(2); \
	else echo "Install $(2) with your system's package manager, then run make again." >&2; exit 1; fi
# $(call forge,NAME,PACKAGES) installs conda-forge's PACKAGES in .tools/NAME.
forge = test -d .tools/$(1)/bin || \
	if command -v micromamba >/dev/null; then micromamba create --yes --quiet --prefix $(CURDIR)/.tools/$(1) --channel conda-forge $(2); \
	else echo "Without micromamba, what needs these is skipped: $(2)" >&2; fi

.PHONY: setup programs demo test soak lint bench stubs constraints thesis-model flow-models

setup: $(VENV)/installed
	@$(call need,nats-server,nats-server)

$(VENV)/installed: pyproject.toml constraints.txt .python-version
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || { $(call need,no-such-program,python$(VERSION)-venv); }
	test -x $(BIN)/python$(VERSION) || $(PYTHON) -m venv --clear $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[bench,demo,dev,vessels]'
	$(BIN)/python -m compileall -q libs services protos
	$(BIN)/morava warm
	touch $@

# By pip, which finds PyTorch's CPU build where one is offered.
$(VENV)/trainable: $(VENV)/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[train]'
	touch $@

# The peers and validators that the tests use.
programs:
	@$(call need,dcmdump,dcmtk)
	@$(call need,dciodvfy,dicom3tools)
	@$(call need,Orthanc,orthanc orthanc-dicomweb)
	@$(call need,openssl,openssl)
	@$(call need,weka,weka)
	@$(call need,javac,default-jdk-headless)
	@$(call need,chromium,chromium)
	@$(call need,promtool,prometheus)
	@$(call need,bwrap,bubblewrap)
	@$(call need,dnsmasq,dnsmasq-base)
	@$(call need,ip,iproute2)
	@$(call forge,deploy,kubernetes-helm kubernetes-server kubernetes-client etcd docker-compose)

demo: setup
	$(BIN)/python examples/demo.py demo-output

test: setup programs
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

soak: setup programs
	$(BIN)/pytest -m soak $(ARGS)
	$(BENCH) benchmarks/load.py
	$(BENCH) benchmarks/plaque_twin.py

lint: setup $(VENV)/trainable
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCH := PYTHONPATH=tests OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 GRPC_ENABLE_FORK_SUPPORT=0 $(BIN)/python
BENCHMARKS ?= interfaces sizing recipe detector receiving optimizer_quality optimizer_fleet flow_speed flow_accuracy plaque tables console
bench: setup programs
	@$(call forge,fenics,fenics-dolfinx)
	for name in $(BENCHMARKS); do MORAVA_FENICS=$$(ls -d .tools/fenics 2>/dev/null) $(BENCH) benchmarks/$$name.py || exit; done

STUBS ?= protos
stubs: setup
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/python -m grpc_tools.protoc -Iprotos \
		$(foreach kind,python grpc_python mypy mypy_grpc,--$(kind)_out=$(STUBS)) protos/morava_api/v1/*.proto

constraints:
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(VERSION) --no-header --no-annotate \
		--all-extras --output-file constraints.txt pyproject.toml

thesis-model: setup
	$(BIN)/morava mammo train ../shared/data/mammograms/cbis-ddsm --split train --model thesis \
		--out libs/morava/mammo/shipped/thesis \
		--credit 'Scanned films of CBIS-DDSM (Sawyer-Lee, Gimenez, Hoogi and Rubin; TCIA, 2016; CC BY 3.0), all with masses.'

# The commands stand once, in the manual.
flow-models: setup
	grep '^morava flow .* sweeps/' docs/surrogates.md | PATH="$(abspath $(BIN)):$$PATH" sh -ex
