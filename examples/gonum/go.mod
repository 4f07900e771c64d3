// This example is a module of its own, so that kiln's users do not depend on Gonum.
module github.com/kiln/kiln/examples/gonum

go 1.26.0

tool github.com/kiln/kiln/cmd/kiln

replace github.com/kiln/kiln => ../..

require (
	github.com/kiln/kiln v0.0.0
	gonum.org/v1/gonum v0.17.0
)

require (
	github.com/ebitengine/purego v0.11.3 // indirect
	github.com/go-gl/mathgl v1.2.0
	github.com/gofrs/flock v0.13.2 // indirect
	github.com/inconshreveable/mousetrap v1.1.0 // indirect
	github.com/spf13/cobra v1.10.2 // indirect
	github.com/spf13/pflag v1.0.9 // indirect
	golang.org/x/mod v0.43.0 // indirect
	golang.org/x/sync v0.25.0 // indirect
	golang.org/x/sys v0.50.0 // indirect
	golang.org/x/tools v0.53.0 // indirect
)
