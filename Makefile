# Each target installs what it needs (.ci/install). See docs/development.md.

SHELL := bash
.SHELLFLAGS := -euo pipefail -c
MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: help build demo test lint e2e bench clean

export PATH := $(CURDIR)/.tools/bin:$(PATH):$(HOME)/.cargo/bin

PROGRAMS := ixward ixward-agent ixward-route-server
RELEASE := $(or $(CARGO_TARGET_DIR),target)/release
# Always the whole workspace, so that every target resolves the same features and shares one build.
BUILD_RELEASE := cargo build --locked --release --workspace

# A value from the command line as one shell word, whatever it holds.
quoted = '$(subst ','\'',$(value $1))'
unexport MRT RS_ASN B

help: ## List the targets
	@sed -n 's/^\([a-z0-9]*\):.*## /\1|/p; s/^## /|/p' Makefile | while IFS='|' read -r name text; do \
		printf '  %-11s %s\n' "$${name:+make $$name}" "$$text"; done

demo: build ## Run a small exchange with real routers, and show who learns what
##   KEEP=1                 leave it running to explore, until Ctrl-C
##   MRT=FILE [RS_ASN=N]    use the members and routes of an MRT dump
	@.ci/install $(if $(value MRT),,lab)
	@$(BUILD_RELEASE) --bin ixward-demo
	@"$(RELEASE)/ixward-demo" $(if $(filter-out 0,$(KEEP)),--keep) \
		$(if $(value MRT),--mrt=$(call quoted,MRT)) $(if $(value RS_ASN),--rs-asn=$(call quoted,RS_ASN))

build: ## Put optimised programs in bin/
	@.ci/install rust
	$(BUILD_RELEASE) $(PROGRAMS:%=--bin %)
	@install -D -t bin $(PROGRAMS:%="$(RELEASE)/%")

test: lint ## Run the linters and all tests
	@.ci/install lab routers
	cargo build --locked --workspace
	cargo test --locked --workspace

lint: ## Run the linters alone
	@.ci/install linters
	cargo fmt --all --check
	buf lint
	buf format --diff --exit-code
	.ci/breaking
	shellcheck .ci/*
	cargo clippy --locked --workspace --all-targets -- -D warnings

e2e: demo ## Run the demo from the optimised build and check its outcome

bench: ## Run every benchmark
##   B=NAME                 run one
	@.ci/install rust
	@$(BUILD_RELEASE) --bin ixward-bench
	@"$(RELEASE)/ixward-bench" $(if $(value B),$(call quoted,B))

clean: ## Remove what was built, and the tools in .tools/
	rm -rf bin target .tools
