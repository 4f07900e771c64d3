// Package dependency is part of the frozen sample of format 1.
package dependency

// Step is what Next adds.
var Step = 10

// Next adds Step.
func Next(x int) int { return x + Step }
