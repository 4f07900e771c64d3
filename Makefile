# Each target installs what it lacks, on a Debian machine that has Go.

GOLANGCI_LINT_VERSION := v2.15.0
GOLANGCI_LINT := bin/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

TOOLS := $(abspath $(or $(KILN_TOOLS),bin/conda))

# make lint vets all but the static build and the Gonum example.
GO_TEST := go test -tags excerpts -vet=off -timeout=30m

# The packages that launch from several goroutines at once, or share state between them.
RACE_PACKAGES := . ./source ./internal/run/engine/... ./internal/run/device/... ./internal/cache/... ./internal/run/fallback/parallel/... ./internal/compile/libllvm/... ./view
# These spend long in the compiler, on one goroutine, or in other processes.
SERIAL_TESTS := TestMutants|TestRefusals|TestOddities|TestThroughTheCommand|TestInBrowser
# The tests run on the oldest LLVM that the README names, on 19, and on this one, which Debian lacks.
NEWEST_LLVM := $(TOOLS)/lib/libLLVM.so.23.1
# One for each kind of vector code. LLVM 19 gets every level, but x86-64-v4 only where the machine lacks its extension.
# What the newest makes for WINDOWS_TARGET runs under Wine, and not on Linux too.
OTHER_LLVM_TARGETS := cpu,x86-64-simd,x86-64-v4-simd
WINDOWS_TARGET := x86-64-v3-simd
# Lavapipe rounds wrongly only without AVX-512.
WITHOUT_AVX512 := GALLIUM_OVERRIDE_CPU_CAPS=avx KILN_LLVM=libLLVM.so.19.1
# Without cgo, calls into machine code go another way.
STATIC_CALLS := -tags kiln_static ./internal/run/device/cpu/loader ./internal/test/storm -run Storm
# These are vetted, with their tests.
OTHER_PLATFORMS := linux/arm64 darwin/arm64 windows/amd64

# A conformance run compiles its kernels for the targets in KILN_TEST_FOR too, into KILN_TEST_CODE, and gives PTX to ptxas.
CARRIED := $(abspath bin/carried)
ARM64_LLVM := libLLVM.so.19.1
ARM64_TARGET := arm64
QEMU := qemu-aarch64 -L /usr/aarch64-linux-gnu

.PHONY: run excerpts test test-goroot test-tools test-packages test-conformance test-race test-builds test-oldest-llvm test-newest-llvm test-arm64 on-qemu test-windows on-wine lint bench bench-nests bench-plain bench-windows gpu-check

run:
	go run ./examples/fractal

# A machine may have several versions of LLVM, so each run names the one that it means.
# Go does not see that KILN_LLVM matters, and would answer from its cache but for -count=1.
# Compilers make much garbage and keep little, so they would collect nearly all the time.
test test-builds: export GOGC := 400
test: test-tools
	$(MAKE) --jobs=2 --output-sync=line test-packages test-conformance

test-builds: test-tools
	$(MAKE) --jobs=2 --output-sync=line test-newest-llvm test-oldest-llvm test-arm64 test-race

# Kernels that call other projects' code have this tag, so that the copies of it are in files that git ignores.
excerpts:
	go tool kiln gen ./internal/test/conformance ./bench/plain
	go generate -C examples/gonum .

test-tools: excerpts
	@.ci/install libllvm15 libllvm19 llvm-19 gcc g++ libc6-dev chromium firefox-esr libvulkan1 libvulkan-dev mesa-vulkan-drivers \
		qemu-user libc6-arm64-cross wine wine64 wine64-tools libwine-dev gcc-mingw-w64-x86-64-win32
	@.ci/conda mesa-lavapipe libllvm23 spirv-tools cuda-nvcc-tools cuda-cudart-dev_linux-64 cuda-driver-dev_linux-64

# Either of these two alone would often leave a core idle.
test-packages:
	KILN_LLVM=libLLVM.so.19.1 $(GO_TEST) -count=1 $$(go list ./... | grep -v '/conformance$$')
	KILN_LLVM=libLLVM.so.19.1 go test -C examples/gonum -tags excerpts -count=1 .
	CGO_ENABLED=0 go test -count=1 $(STATIC_CALLS)
	$(WITHOUT_AVX512) $(GO_TEST) -count=1 ./internal/bundle -run RetiredGPUCode

test-conformance:
	KILN_LLVM=libLLVM.so.19.1 $(GO_TEST) -count=1 ./internal/test/conformance
	$(WITHOUT_AVX512) $(GO_TEST) -count=1 ./internal/test/conformance -run 'Maths|Quantised' -targets vulkan

test-race:
	KILN_LLVM=libLLVM.so.19.1 CGO_ENABLED=1 $(GO_TEST) -race $(RACE_PACKAGES) -skip '$(SERIAL_TESTS)'

# The programs that test Go's own compiler, as kernels. test-packages runs a sample.
test-goroot:
	@.ci/install libllvm19
	KILN_LLVM=libLLVM.so.19.1 $(GO_TEST) -count=1 -v ./internal/test/goroottest -programs .

test-newest-llvm:
	rm -rf $(CARRIED)/windows
	KILN_LLVM=$(NEWEST_LLVM) KILN_TEST_FOR=cuda,$(WINDOWS_TARGET) KILN_TEST_CODE=$(CARRIED)/windows $(GO_TEST) -count=1 ./internal/test/conformance -targets $(OTHER_LLVM_TARGETS)
	for llvm in libLLVM-15.so.1 $(NEWEST_LLVM); do KILN_LLVM=$$llvm $(GO_TEST) -count=1 ./internal/compile/emit/llvm -run 'SuitsEverySystem|Guard' || exit 1; done
	$(MAKE) on-wine

test-oldest-llvm:
	rm -rf $(CARRIED)/15
	KILN_LLVM=libLLVM-15.so.1 KILN_TEST_FOR=cuda KILN_TEST_CODE=$(CARRIED)/15 $(GO_TEST) -count=1 ./internal/test/conformance -targets $(OTHER_LLVM_TARGETS),$(WINDOWS_TARGET)

# Go would fuse multiplications and additions on arm64, and so be no oracle, but for fmahash.
# Try also: make test-arm64 ARM64_TARGET=arm64-simd ARM64_LLVM=libLLVM-15.so.1
test-arm64: excerpts
	@.ci/install libllvm19
	rm -rf $(CARRIED)/arm64
	KILN_LLVM=$(ARM64_LLVM) KILN_TEST_ARCH=cpu KILN_TEST_FOR=$(ARM64_TARGET) KILN_TEST_CODE=$(CARRIED)/arm64 $(GO_TEST) -count=1 ./internal/test/conformance
	$(MAKE) on-qemu

on-qemu:
	@.ci/install llvm-19 qemu-user libc6-arm64-cross
	KILN_TEST_CODE=$(CARRIED)/arm64 $(GO_TEST) -count=1 ./internal/compile/emit/llvm -run CarriedCode
	export GOARCH=arm64 CGO_ENABLED=0 KILN_LLVM=off KILN_TEST_CODE=$(CARRIED)/arm64 KILN_TEST_EMULATOR='$(QEMU)' && \
		$(GO_TEST) -count=1 -exec '$(QEMU)' -gcflags=all=-d=fmahash=qn ./internal/sys ./internal/run/device/cpu/loader ./internal/test/storm ./internal/bundle && \
		$(GO_TEST) -count=1 -exec '$(QEMU)' -gcflags=all=-d=fmahash=qn $(STATIC_CALLS) && \
		$(GO_TEST) -count=1 -exec '$(QEMU)' -gcflags=all=-d=fmahash=qn ./internal/test/conformance -targets $(ARM64_TARGET)

test-windows: excerpts
	@.ci/install libllvm19
	rm -rf $(CARRIED)/windows
	KILN_LLVM=libLLVM.so.19.1 KILN_TEST_ARCH=cpu KILN_TEST_FOR=$(WINDOWS_TARGET) KILN_TEST_CODE=$(CARRIED)/windows $(GO_TEST) -count=1 ./internal/test/conformance
	$(MAKE) on-wine

on-wine:
	KILN_TEST_CODE=$(CARRIED)/windows .ci/wine/run .ci/wine/suites $(WINDOWS_TARGET)

lint: $(GOLANGCI_LINT) excerpts
	@.ci/install pyflakes3
	@.ci/conda actionlint
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet -tags excerpts ./...
	$(GOLANGCI_LINT) run ./...
	cd examples/gonum && go mod tidy -diff && $(abspath $(GOLANGCI_LINT)) run
	$(TOOLS)/bin/actionlint
	pyflakes3 bench/peers/run bench/peers/*.py bench/nests/peers/halide/*.py
	.ci/check-generated
	CGO_ENABLED=0 go build ./...
	CGO_ENABLED=0 go build -tags kiln_static ./...
	GOOS=js GOARCH=wasm go build ./...
	for platform in $(OTHER_PLATFORMS); do GOOS=$${platform%/*} GOARCH=$${platform#*/} CGO_ENABLED=0 go vet ./... || exit 1; done
	GOOS=darwin GOARCH=amd64 CGO_ENABLED=0 go vet ./internal/sys/...

# Pass the runner's options as in: make bench BENCH="--only nbody,mpm --peers c"
bench:
	@.ci/install libllvm19 python3 gcc libc6-dev clang-19 libomp-19-dev
	go build -o bin/bench ./bench
	bench/peers/run --with kiln=bin/bench $(BENCH)

# Times the Windows build under Wine beside the Linux build. Both run what Linux's LLVM 19 makes.
bench-windows:
	@.ci/install libllvm19 python3
	go build -o bin/bench ./bench
	.ci/wine/run sh -c 'go build -o bin/bench.exe ./bench && bench/peers/run --peers "" $(BENCH) \
		--with "linux=env KILN_LLVM=libLLVM.so.19.1 bin/bench" --with "windows=wine bin/bench.exe"'

# Likewise: make bench-nests BENCH="-only sph,lu -isa avx2"
bench-nests:
	@.ci/install libllvm19 gcc libc6-dev libopenblas-openmp-dev python3-halide
	go run ./bench/nests $(BENCH)

bench-plain: excerpts
	@.ci/install libllvm19
	go run -tags excerpts ./bench/plain $(BENCH)

# Builds bin/kiln-gpu-check, to be carried to a machine with a GPU.
gpu-check: excerpts
	@.ci/install libllvm19 g++ libvulkan1
	@.ci/conda mesa-lavapipe libllvm23 spirv-tools cuda-nvcc-tools
	KILN_LLVM=libLLVM.so.19.1 .ci/gpu-check

# Installing by version keeps the linter out of go.mod.
$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) CGO_ENABLED=0 go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
