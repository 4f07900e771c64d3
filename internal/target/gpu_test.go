package target

import "testing"

var portable = GPU{API: "api", Portable: true, Capabilities: Int8, Subgroup: 1, GroupSize: 64}

func TestEachGPUHasALevelOfItsOwn(t *testing.T) {
	for capabilities := range Capabilities(AllCapabilities + 1) {
		for subgroup := 1; subgroup <= 128; subgroup *= 2 {
			g := GPU{API: "api", Capabilities: capabilities, Subgroup: subgroup, GroupSize: 64}
			if back, ok := portable.At(g.Target().ISA); !ok || back != g {
				t.Errorf("%+v has the level %s, which is that of %+v", g, g.Target(), back)
			}
		}
	}
	for level, want := range map[Level]bool{"api": true, "other": false, "api+i8": false, "api+f64+i8+subgroup1": false, "other+subgroup1": false} {
		if _, ok := portable.At(level); ok != want {
			t.Errorf("%s is a level of the API: %v, want %v", level, ok, want)
		}
	}
}

func TestMeritRanksCode(t *testing.T) {
	for _, c := range []struct {
		device        Target
		runs, refuses []Level // the worst first
	}{
		{V4ICL.Target(), []Level{V3, V4, V4ICL}, []Level{ARM64}},
		{V4.Target(), []Level{V3, V4}, []Level{V4ICL}},
		{V3.Target(), []Level{V1, V2, V3}, []Level{V4, ARM64, "api"}},
		{ARM64.Target(), []Level{ARM64}, []Level{V1, "api"}},
		{
			GPU{API: "api", Capabilities: Int8 | Float64, Subgroup: 8}.Target(),
			[]Level{"api", "api+subgroup1", "api+i8+f64+subgroup1", "api+i8+subgroup8"},
			[]Level{V1, "other", "api+i16+subgroup1", "api+subgroup4"},
		},
	} {
		last := 0
		for _, code := range c.runs {
			merit := c.device.Merit(code)
			if merit <= last {
				t.Errorf("on %v, %s has the merit %d after %d", c.device, code, merit, last)
			}
			last = merit
		}
		for _, code := range c.refuses {
			if c.device.Merit(code) != 0 {
				t.Errorf("%v takes %s", c.device, code)
			}
		}
	}
}
