// Package view makes pictures of kiln's results.
//
// [Field], [RGB] and [Cells] turn a field into an image. A [Canvas] takes dots and lines.
// [SavePNG] and [GIF] write any image to a file, and a [Window] shows it live in a browser,
// with the mouse and sliders as input.
//
// Nothing here is for use inside a kernel.
package view
