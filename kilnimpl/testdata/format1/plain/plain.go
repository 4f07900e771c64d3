// Package plain is part of the frozen sample of format 1.
package plain

// Third is exact in no type.
const Third = 1.0 / 3
