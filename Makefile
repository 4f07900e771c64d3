# Each target installs what it lacks, on a Debian machine that has Go.

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

# The packages that launch from several goroutines at once, or share state between them.
RACE_PACKAGES := . ./internal/engine/... ./internal/device/... ./internal/cache/... ./internal/parallel/... ./internal/backend/libllvm/... ./view
OTHER_PLATFORMS := linux/arm64 darwin/arm64 windows/amd64 js/wasm

.PHONY: run test lint bench

run:
	@.ci/install libllvm19
	go run ./examples/fractal

# A machine may have several versions of LLVM, so each run names the one that it means.
# Go does not see that KILN_LLVM matters, and would answer from its cache but for -count=1.
test:
	@.ci/install libllvm15 libllvm19 libllvm22 gcc libc6-dev chromium libvulkan1 libvulkan-dev mesa-vulkan-drivers
	@.ci/conda mesa-lavapipe spirv-tools
	KILN_LLVM=libLLVM.so.19.1 go test -count=1 ./...
	KILN_LLVM=libLLVM.so.19.1 go test -C examples/gonum -count=1 .
	KILN_LLVM=libLLVM.so.19.1 CGO_ENABLED=1 go test -race $(RACE_PACKAGES)
	KILN_LLVM=libLLVM-15.so.1 go test -count=1 ./internal/conformance
	KILN_LLVM=libLLVM.so.22.1 go test -count=1 ./internal/conformance

lint: $(GOLANGCI_LINT)
	@.ci/install pyflakes3
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet ./...
	$(GOLANGCI_LINT) run ./...
	cd examples/gonum && go mod tidy -diff && $(abspath $(GOLANGCI_LINT)) run
	pyflakes3 bench/peers/run bench/peers/*.py
	.ci/check-generated
	CGO_ENABLED=0 go build ./...
	for platform in $(OTHER_PLATFORMS); do GOOS=$${platform%/*} GOARCH=$${platform#*/} CGO_ENABLED=0 go build ./... || exit 1; done

# Pass the runner's options as in: make bench BENCH="--only nbody,mpm --peers c"
bench:
	@.ci/install libllvm19 python3
	go build -o bin/bench ./bench
	bench/peers/run --with kiln=bin/bench $(BENCH)

# Installing by version keeps the linter out of go.mod.
$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) CGO_ENABLED=0 go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
