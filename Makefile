# Each target installs what it needs (.ci/install). See docs/development.md.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: help demo build programs data-planes web live images deb enclave test browser lint generate e2e drill bench clean
.PHONY: bench-routes bench-filter bench-placement bench-portal bench-splitbox bench-surelink

export PATH := $(CURDIR)/.tools/bin:$(PATH):$(HOME)/.cargo/bin
# For static programs. It is set for every step, so that all share one build cache.
export CGO_ENABLED := 0
# Its cached findings hold absolute paths, so those of another checkout would fail the linter in this one.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

# Most of the slow tests wait on routers and timers, so two cores have room for more than two.
export RUST_TEST_THREADS ?= $(shell echo $$(($$(nproc) + 2)))

# `dev` reuses what `make test` compiled.
PROFILE := release
TARGET := $(or $(CARGO_TARGET_DIR),target)
BUILT := $(TARGET)/$(PROFILE:dev=debug)
# Always the whole workspace, so that every target resolves the same features and shares one build.
# The tests add a feature to tokio, so without --tests `dev` would compile most crates a second time.
CARGO_BUILD := cargo build --locked --profile $(PROFILE) --workspace $(if $(filter dev,$(PROFILE)),--tests)
GO_BUILD := go build -ldflags='-s -w'
RUST_PROGRAMS := ixward ixward-agent ixward-route-server
# Other programs are built with these, whose dcap-qvl is also a cdylib. Cargo compiles all that is below one differently
# for LTO, so a build without it would start again.
BUILD_PROGRAMS := $(CARGO_BUILD) $(RUST_PROGRAMS:%=--bin %)
PLACEMENT := ./services/placement/cmd/ixward-placement
# The lab looks for every program beside its own, so these go in Cargo's folder too.
GO_PROGRAMS := ./services/registry/cmd/ixward-registry $(PLACEMENT)
DATA_PLANES := ixward-filter ixward-sgx ixward-splitbox ixward-surelink
BUILD_CHARON := services/surelink/plugin/build
OPERATOR := ./operators/cmd/ixward-operator
FRONT := ./e2e/front/cmd/ixward-front
NPM := npm --prefix services/portal --silent
TAG := $(shell sed -n 's/^appVersion: //p' charts/ixward/Chart.yaml)
LINT_CHART := helm lint --quiet --strict --values charts/testdata/operators.yaml

# A value from the command line as one shell word, whatever it holds.
quoted = '$(subst ','\'',$(value $1))'
# The flag --$1=VALUE, if the variable $2 has a value.
flag = $(if $(value $2),--$1=$(call quoted,$2))
unexport MRT RS_ASN B REGISTRY TAG SOAK

help: ## List the targets
	@sed -n 's/^\([a-z0-9]*\):.*## /\1|/p; s/^## /|/p' Makefile | while IFS='|' read -r name text; do \
		printf '  %-14s %s\n' "$${name:+make $$name}" "$$text"; done

KEPT := $(filter-out 0,$(KEEP))
WITH_PAGES := $(if $(value MRT),,$(KEPT))

demo: programs $(if $(value MRT),,data-planes) $(if $(WITH_PAGES),live) ## Run a small exchange with real routers, and show who learns what
##   KEEP=1                 leave it running with live traffic, portals and consoles, until Ctrl-C
##   MRT=FILE [RS_ASN=N]    use the members and routes of an MRT dump
	@.ci/install $(if $(value MRT),,lab database)
	@$(BUILD_PROGRAMS) --bin ixward-demo
	@"$(BUILT)/ixward-demo" $(if $(KEPT),--keep) $(if $(WITH_PAGES),--web bin/web) \
		$(call flag,mrt,MRT) $(call flag,rs-asn,RS_ASN)

# What the lab needs for a browser.
live: web
	@.ci/install go envoy feeds
	$(GO_BUILD) -o "$(BUILT)/" $(FRONT)

build: programs data-planes web ## Put optimised programs in bin/, and the web pages in bin/web/
	$(GO_BUILD) -o bin/ $(OPERATOR)

# What every demo and benchmark needs. The operator takes minutes to compile.
programs:
	@.ci/install rust go
	$(BUILD_PROGRAMS)
	$(GO_BUILD) -o "$(BUILT)/" $(GO_PROGRAMS)
	@install -D -t bin $(patsubst %,"$(BUILT)/%",$(RUST_PROGRAMS) $(notdir $(GO_PROGRAMS)))

# These need DPDK and strongSwan.
data-planes:
	@.ci/install rust packets
	$(BUILD_PROGRAMS) $(DATA_PLANES:%=--bin %)
	$(BUILD_CHARON) "$(BUILT)"
	@install -D -t bin $(patsubst %,"$(BUILT)/%",$(DATA_PLANES) ixward-charon)

web:
	@.ci/install web
	$(NPM) run build
	@rm -rf bin/web && mkdir -p bin && cp -r services/portal/dist bin/web

images: build ## Put container images in bin/images/, using no registry
##   REGISTRY=NAME TAG=TAG  name them NAME/ixward-agent:TAG and so on
	@go run ./images/cmd/ixward-images $(call flag,registry,REGISTRY) $(call flag,tag,TAG)

deb: web ## Put a Debian package of the command line and the agent in bin/
	@.ci/install rust deb
	$(BUILD_PROGRAMS)
	packaging/debian/build "$(BUILT)" bin/web/console bin

enclave: ## Put the filter's enclave in bin/, and print its measurement
	@.ci/enclave

# The Rust tests leave half of the CPU idle while they wait on routers and timers, so the linters run beside them.
test: ## Run the linters and all tests but those of `make e2e`
	@.ci/install linters packets web lab routers feeds oracles database charts api stock-peer deb units
	cargo build --locked --workspace --bins --tests
	$(BUILD_CHARON) "$(TARGET)/debug"
	$(GO_BUILD) -o "$(TARGET)/debug/" $(GO_PROGRAMS)
	packaging/debian/test "$(TARGET)/debug"
	$(NPM) test
	nice -n 19 make lint &>"$(TARGET)/lint.log" & \
		cargo test --locked --workspace --no-fail-fast || failed=$$?; \
		wait "$$!" || failed=$$?; cat "$(TARGET)/lint.log"; exit "$${failed-0}"
	go test -count=1 -timeout=30m ./...

lint: ## Run the linters alone
	@.ci/install linters packets web
	cargo fmt --all --check
	buf lint
	buf format --diff --exit-code
	.ci/breaking
	shellcheck --external-sources .ci/{breaking,enclave,install,run,tools} e2e/kind/{run,sandbox,node/build} $(BUILD_CHARON)
	shellcheck packaging/licences packaging/debian/{build,test,postinst,prerm,postrm} e2e/fuzz/run
	$(LINT_CHART) --values charts/testdata/exchange.yaml charts/ixward
	$(LINT_CHART) --values charts/testdata/member-host.yaml charts/ixward-member
	helm lint --quiet --strict charts/ixward-crds
	$(NPM) run lint
	golangci-lint run --build-tags=e2e
	cargo clippy --locked --workspace --all-targets -- -D warnings

generate: ## Remake the generated Go code, resource definitions, dashboards and API reference
	@.ci/install generators
	buf generate
	sqlc generate --file services/registry/sqlc.yaml
	go generate ./operators/... ./charts/monitoring ./docs/api/generator

browser: programs data-planes live ## Test the portal, the console and the dashboards on a live lab
##   PICTURE=1              remake the README's screenshot instead
	@.ci/install lab database browser
	@$(BUILD_PROGRAMS) --bin ixward-demo
	IXWARD_PROGRAMS="$(abspath $(BUILT))" IXWARD_PICTURE=$(filter-out 0,$(PICTURE)) $(NPM) run e2e

e2e: build browser ## Run those tests, then install everything on a kind cluster and disturb it
	@.ci/install e2e
	e2e/kind/run bin

drill: build ## Disturb all four services at once on a kind cluster, and search the operators' data for secrets
##   SOAK=30m               then keep up the load for so long, and compare memory and descriptors
	@.ci/install lab database e2e
	e2e/kind/run bin -only=drill -test.timeout=0 $(call flag,soak,SOAK)

# Each benchmark program is built only when B may name one of its benchmarks.
BENCHED := $(if $(value B),$(or $(if $(filter filter-%,$(value B)),filter),$(filter placement portal splitbox surelink,$(value B)),routes),routes filter placement portal splitbox surelink)

bench: $(BENCHED:%=bench-%) ## Run every benchmark
##   B=NAME                 run one

bench-routes: programs
	@.ci/install lab database
	@$(BUILD_PROGRAMS) --bin ixward-bench
	@"$(BUILT)/ixward-bench" $(if $(value B),$(call quoted,B))

bench-filter:
	@.ci/install rust packets
	@$(CARGO_BUILD) --bin ixward-bench-filter
	@"$(BUILT)/ixward-bench-filter" $(if $(value B),$(call quoted,B))

bench-placement:
	@.ci/install go
	@go run $(PLACEMENT)-bench

bench-portal:
	@.ci/install go database envoy
	@go run ./services/registry/cmd/ixward-portal-bench

bench-splitbox: programs data-planes
	@.ci/install lab database
	@$(BUILD_PROGRAMS) --bin ixward-bench-splitbox --bin ixward-bench-splitbox-latency
	@"$(BUILT)/ixward-bench-splitbox-latency"
	@"$(BUILT)/ixward-bench-splitbox"

bench-surelink: programs data-planes
	@.ci/install lab stock-peer wireguard-go
	@$(BUILD_PROGRAMS) --bin ixward-bench-surelink
	@"$(BUILT)/ixward-bench-surelink"

clean: ## Remove what was built, and the tools in .tools/
	rm -rf bin target .tools
