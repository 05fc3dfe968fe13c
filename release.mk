# Images and packages. Nothing here publishes anything, unless REGISTRY is set.

ARCHES ?= amd64 arm64
DIST ?= dist
REGISTRY ?=
# Helm needs a semantic version, which a commit without a tag does not have.
CHART_VERSION = $(if $(findstring .,$(VERSION)),$(VERSION:v%=%),0.0.0-g$(VERSION))

.PHONY: binaries images scanner-image karpenter-crds dist

binaries:
	@for arch in $(ARCHES); do \
		echo "Building $(DIST)/linux-$$arch"; \
		GOOS=linux GOARCH=$$arch go build -ldflags '-s -w $(STAMP)' -o $(DIST)/linux-$$arch/ ./cmd/... || exit; \
	done

# $(call image,PROGRAM,UID AND FLAGS)
image = $(TOOLS)/images -name $(or $(REGISTRY:%/=%),localhost)/$(1):$(VERSION) -user $(2) \
	$(if $(REGISTRY),-push,-tar $(DIST)/$(1).oci.tar) $(foreach arch,$(ARCHES),$(arch)=$(DIST)/linux-$(arch)/$(1))

# The agent's image also has slipway-hold. That gets no stamp, so that file integrity sees it change only when its code does.
images: binaries $(TOOLS)/images ## Build the controller's and the agent's images into dist/. REGISTRY=host/path pushes them there instead.
	@$(call image,slipway-controller,65532)
	@for arch in $(ARCHES); do \
		GOOS=linux GOARCH=$$arch go build -buildvcs=false -ldflags '-s -w' -o .tools/agent-base/$$arch/ ./cmd/slipway-hold || exit; \
	done
	@$(call image,slipway-agent,0 -base .tools/agent-base)

scanner-image: binaries $(TOOLS)/images $(ARCHES:%=.tools/aide/%) ## The same for the scanner's, with Debian's AIDE. Needs apt.
	@$(call image,slipway-scanner,0 -base .tools/aide)

.tools/aide/%:
	ARCH=$* sh test/framework/components/tree.sh $@ aide

# The CRDs are Karpenter's, so they come from its module, and are not committed.
karpenter-crds: ## Copy Karpenter's CRDs into the chart, for a GitOps tool's first sync.
	@go mod download sigs.k8s.io/karpenter
	@rm -rf $(CHART)/files/karpenter && mkdir $(CHART)/files/karpenter
	@module=$$(go list -m -f '{{.Dir}}' sigs.k8s.io/karpenter) && \
		install -m 644 "$$module"/pkg/apis/crds/*.yaml "$$module"/kwok/apis/crds/*.yaml "$$module"/LICENSE $(CHART)/files/karpenter

dist: binaries karpenter-crds ## Build the binaries and the packaged chart into dist/, with checksums.
	@go run ./test/framework/components/install helm
	@rm -f $(DIST)/slipway-*.tgz
	@.tools/components/helm package $(CHART) --version $(CHART_VERSION) --app-version $(VERSION) --destination $(DIST)
	cd $(DIST) && sha256sum $(ARCHES:%=linux-%/*) slipway-*.tgz >SHA256SUMS

$(TOOLS)/images: tools/go.mod $(wildcard tools/images/*.go)
	go build -C tools -o $@ ./images
	@touch $@
