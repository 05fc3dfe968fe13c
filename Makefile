# Needs Go and make. Everything else is installed into .tools, without root.

VERSION ?= $(or $(shell git describe --tags --always --dirty 2>/dev/null),devel)
STAMP := -X github.com/slipway-sh/slipway/internal/cli.version=$(VERSION)
TOOLS := $(CURDIR)/.tools/bin
HOST_ARCH = $(shell go env GOHOSTARCH)
CHART := charts/slipway
GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/bin/golangci-lint
NEXT_KARPENTER := v1.15.2
NEXT_GO := go1.27.3
GENERATED := pkg/apis/v1alpha1/zz_generated.deepcopy.go $(wildcard internal/kube/crds/*.yaml)

# Every build has the same settings, so that they all share what they compile.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

include release.mk

.DEFAULT_GOAL := help
.PHONY: help build components test test-unit test-race test-next test-all cluster-api previous-source previous-images soak fuzz mutants conformance demo bench bench-agent bench-memory bench-rollout bench-nodeset e2e lint generate clean

help: ## List the targets.
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "%-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: karpenter-crds ## Build the binaries into bin/.
	@echo "Building bin/slipway-controller, bin/slipway-agent, bin/slipway-hold, bin/slipway-scanner and bin/kubectl-slipway"
	@go build -ldflags '$(STAMP)' -o bin/ ./cmd/...

components: ## Install etcd and the Kubernetes programs into .tools/components.
	@go run ./test/framework/components/install

# Tests spend part of their time waiting, so one more package than there are cores runs at once. make lint runs vet.
# The compiler and the API servers use less CPU when they collect garbage less often.
GO_TEST = GOGC=400 go test -vet=off -timeout 20m -p $$(($$(getconf _NPROCESSORS_ONLN) + 1))

# Some tests build the binaries. Building first keeps a cold compile out of their time limit.
test: components build ## Run the unit tests, the API-server tests and the simulations.
	$(GO_TEST) ./...
	cd tools && $(GO_TEST) ./...

# $(call packages,GREP ARGUMENTS) lists the packages that have a matching test file. test/bench and test/e2e need a cluster.
packages = $(sort $(dir $(shell grep -rlE --include='*_test.go' --exclude-dir=bench --exclude-dir=e2e $(1) ./cmd ./internal ./pkg ./test)))
UNIT_PACKAGES = $(filter-out $(call packages,'testenv\.(Run|Start)\b'),$(call packages,.))

# With KUBEBUILDER_ASSETS naming no folder, a test that tries to start an API server fails.
test-unit: ## Run the tests that need no API server, except the long simulations.
	KUBEBUILDER_ASSETS=/no-api-server-in-unit-tests $(GO_TEST) -skip '^TestSimulated' $(UNIT_PACKAGES)

# Simulations have one goroutine, so the race detector would only slow them down.
test-race: components build ## Run the tests with the race detector. Needs a C compiler. PACKAGES=./pkg/agent picks some.
	CGO_ENABLED=1 $(GO_TEST) -race -timeout 40m -skip '^TestSimulated' $(or $(PACKAGES),./...)

# A copy of go.mod takes the upgrade, so the checkout's own stays as it is.
test-next: export GOTOOLCHAIN = $(NEXT_GO)
test-next: export GOFLAGS += -modfile=$(CURDIR)/.tools/next/go.mod -mod=mod
test-next: ## Test pkg/lifecycle and pkg/karpenter against the next release of Karpenter.
	@mkdir -p .tools/next && cp go.mod go.sum .tools/next
	go get sigs.k8s.io/karpenter@$(NEXT_KARPENTER)
	$(GO_TEST) ./pkg/lifecycle/... ./pkg/karpenter/...

test-all: lint test conformance demo e2e test-race test-next ## Run all that CI runs, and then test-race and test-next. Needs root.

soak: ## Run 10,000 random schedules of faults. SEED=0 takes new ones.
	go test -count=1 -timeout 2h -v ./test/simulation/property -rapid.checks=10000 -rapid.seed=$(or $(SEED),1)

fuzz: ## Fuzz the parser of AIDE's reports for a minute.
	go test -run '^$$' -fuzz . -fuzztime 1m ./internal/integrity/aide

mutants: ## Take out each safeguard in turn, and see the schedules catch it.
	go run ./test/simulation/mutants

conformance: ## Run Karpenter's lifecycle specs against pkg/lifecycle.
	go run ./test/integration/conformance/run

# The demo is not under "go run", which would turn Ctrl-C into a failure.
demo: components build ## Give pending pods nodes on a real control plane. KEEP=1 stays up.
	@go build -o $(TOOLS)/demo ./test/demo
	@$(TOOLS)/demo $(if $(filter-out 0,$(KEEP)),--keep)

bench: components ## Measure the lifecycle beside Karpenter's. Takes RUNS=3, QPS=-1 and ONLY=burst,Slipway.
	@go build -o $(TOOLS)/ ./test/bench/subject ./test/bench/lifecycle
	@$(TOOLS)/lifecycle -subject $(TOOLS)/subject -out .tools/bench -runs $(or $(RUNS),1) -qps $(or $(QPS),200) -only '$(ONLY)' -profile $(or $(PROFILE),0)

bench-agent: components ## Measure how soon the agent lifts a taint, and what it costs while idle.
	go test -tags bench -count=1 -v -timeout 20m ./test/bench/agent

# Karpenter listens on every address, so the benchmark gets a network namespace of its own. Nothing can be downloaded there.
bench-memory: components build ## Measure the controller's memory on large clusters. Takes RUNS=3 and RUN=Beside.
	@go build -o $(TOOLS)/kwok sigs.k8s.io/karpenter/kwok
	@go mod download && go mod download -C tools/clusterapi sigs.k8s.io/cluster-api
	@mkdir -p .tools/bench
	KARPENTER=$(TOOLS)/kwok PROFILES=$(CURDIR)/.tools/bench RUNS=$(RUNS) \
		unshare --map-current-user --keep-caps --net sh -c 'ip link set lo up && exec "$$@"' - \
		go test -tags bench -count=1 -v -timeout 2h ./test/bench/memory -run '$(RUN)'

bench-rollout: components ## Reboot 500 and 5,000 simulated nodes, and compare the cost of each. Takes RUNS=3 and PROFILE=127.0.0.1:6060.
	go test -tags bench -count=$(or $(RUNS),1) -v -timeout 2h ./test/bench/rollout

bench-nodeset: components ## Take a NodeSet to 1,000 pods, and count the writes.
	go test -tags bench -count=1 -v -timeout 20m ./test/bench/nodeset

E2E := .tools/e2e
SUITES := $(notdir $(patsubst %/main_test.go,%,$(wildcard test/e2e/*/main_test.go)))

# Cluster API's controller shares no packages with the other builds, and compiles sooner without optimization.
cluster-api:
	go build -C tools/clusterapi -gcflags 'all=-N -l -dwarf=false' -ldflags '-s -w' -o $(CURDIR)/$(E2E)/cluster-api sigs.k8s.io/cluster-api

# The chart's tests upgrade from the last release, which they take from git's history.
PREVIOUS_RELEASE := 33f1e8c
PREVIOUS := .tools/previous

previous-source: $(PREVIOUS)/.$(PREVIOUS_RELEASE)

$(PREVIOUS)/.$(PREVIOUS_RELEASE):
	git cat-file -e $(PREVIOUS_RELEASE) || git fetch --unshallow
	rm -rf $(PREVIOUS) && mkdir -p $(PREVIOUS)
	git archive --output $(PREVIOUS).tar $(PREVIOUS_RELEASE) && tar -xf $(PREVIOUS).tar -C $(PREVIOUS) && rm $(PREVIOUS).tar
	@touch $@

previous-images: previous-source $(TOOLS)/images
	go build -C $(PREVIOUS) -buildvcs=false -ldflags '-s -w' -o bin/ ./cmd/slipway-controller ./cmd/slipway-agent
	$(TOOLS)/images -name localhost/slipway-controller:previous -user 65532 -tar $(E2E)/dist/previous-controller.oci.tar $(HOST_ARCH)=$(PREVIOUS)/bin/slipway-controller
	$(TOOLS)/images -name localhost/slipway-agent:previous -user 0 -tar $(E2E)/dist/previous-agent.oci.tar $(HOST_ARCH)=$(PREVIOUS)/bin/slipway-agent
	.tools/components/helm package $(PREVIOUS)/$(CHART) --app-version previous --destination $(E2E)/dist/previous

# At most three suites run at once, since their kubelets share the host's memory and its limit on inotify instances.
e2e: ## Run the chart on real kubelets. Needs root. SUITE=name runs one suite.
	@test "$$(id -u)" = 0 || { echo "make e2e needs root, to make namespaces and run kubelets."; exit 1; }
	@test -z "$(filter-out $(SUITES),$(SUITE))" || { echo "There is no suite $(SUITE). The suites are: $(SUITES)"; exit 1; }
	@$(MAKE) --no-print-directory images scanner-image dist DIST=$(E2E)/dist ARCHES=$(HOST_ARCH) REGISTRY=
	go build -o $(E2E)/guest ./test/e2e/guest
	$(TOOLS)/images -name localhost/guest:test -tar $(E2E)/dist/guest.oci.tar $(HOST_ARCH)=$(E2E)/guest
	go build -ldflags '-s -w' -o $(E2E)/karpenter sigs.k8s.io/karpenter/kwok
	go build -ldflags '-s -w' -o $(E2E)/ ./cmd/kubectl-slipway
	$(if $(filter install,$(or $(SUITE),$(SUITES))),@$(MAKE) --no-print-directory previous-images)
	$(if $(filter clusterapi,$(or $(SUITE),$(SUITES))),@$(MAKE) --no-print-directory cluster-api)
	$(GO_TEST) -p 3 -tags e2e -v -count=1 $(addprefix ./test/e2e/,$(or $(SUITE),$(SUITES))) $(if $(RUN),-run '$(RUN)')

# $(call generate,OUTPUT RULE,DIR)
generate = $(TOOLS)/controller-gen object crd:generateEmbeddedObjectMeta=true,allowDangerousTypes=true paths=./pkg/apis/... $(1)=$(2) && \
	go run -C tools ./slimcrd ../$(2)/slipway.sh_nodesets.yaml template volumeClaimTemplates && \
	go run -C tools ./strictcrd $(CURDIR)/$(2)/*.yaml

# golangci-lint caches findings with the path of their file, and reads that file for //nolint. So checkouts cannot share a cache.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/golangci-lint-cache
lint: $(GOLANGCI_LINT) $(TOOLS)/controller-gen ## Run golangci-lint and go vet, and check that generated files are current.
	go vet -tags e2e,bench ./...
	go vet -C tools ./...
	$(GOLANGCI_LINT) run
	cd tools && ../$(GOLANGCI_LINT) run
	go mod tidy -diff
	diff -ru -x '*.go' internal/kube/crds $(CHART)/files/crds
	@rm -rf .tools/generated
	$(call generate,output:dir,.tools/generated)
	@for file in $(GENERATED); do \
		diff -u $$file .tools/generated/$$(basename $$file) && rm .tools/generated/$$(basename $$file); \
	done; rmdir .tools/generated 2>/dev/null || { echo "Generated files are out of date: run make generate."; exit 1; }

generate: $(TOOLS)/controller-gen ## Generate deep-copy methods and CRDs from pkg/apis.
	$(call generate,output:crd:dir,internal/kube/crds)
	cp internal/kube/crds/*.yaml $(CHART)/files/crds

clean: ## Remove all that make installed or built.
	rm -rf .tools bin dist

# Building golangci-lint takes minutes, so conda-forge's package comes first.
$(GOLANGCI_LINT):
ifneq ($(shell command -v micromamba),)
	micromamba create --yes --quiet --prefix $(abspath $(@D)/..) --override-channels --channel conda-forge golangci-lint=$(GOLANGCI_LINT_VERSION)
else
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)
endif

$(TOOLS)/controller-gen: tools/go.mod
	go build -C tools -o $@ sigs.k8s.io/controller-tools/cmd/controller-gen
	@touch $@
