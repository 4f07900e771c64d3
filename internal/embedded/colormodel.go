package embedded

import (
	"image/color"
	"reflect"
	"runtime"
	"strings"
	"unsafe"
)

// The models of image/color, which every image's Set calls, are values of a private type that hold private
// functions. Generated code can name neither, so their handles come from the models themselves.

const (
	colorPath = "image/color"
	modelType = "modelFunc"
)

// IsColorModel reports whether a package-level name is that type or one of those functions.
func IsColorModel(path, name string) bool {
	return path == colorPath && (name == modelType || strings.HasSuffix(name, "Model") && name[0] >= 'a')
}

type modelLayout = struct{ f func(color.Color) color.Color } //nolint:unused // only its layout counts

func colorModelType() reflect.Type { return ifLaidOutAs[modelLayout](color.ModelFunc(nil)) }

// colorModelAddress returns that of a word with the function's value. If no model has it any longer, no function equals the word.
func colorModelAddress(name string) unsafe.Pointer {
	for _, model := range []color.Model{
		color.RGBAModel, color.RGBA64Model, color.NRGBAModel, color.NRGBA64Model, color.AlphaModel, color.Alpha16Model,
		color.GrayModel, color.Gray16Model, color.YCbCrModel, color.NYCbCrAModel, color.CMYKModel,
	} {
		if reflect.TypeOf(model) != reflect.PointerTo(colorModelType()) {
			continue
		}
		if v := reflect.ValueOf(model); runtime.FuncForPC(v.Elem().Field(0).Pointer()).Name() == colorPath+"."+name {
			return v.UnsafePointer()
		}
	}
	return unsafe.Pointer(new(^uintptr(0)))
}
