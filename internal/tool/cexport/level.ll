; level returns the index of the processor's level among those of x86-64, as target.Supported finds it.
; It asks once, since a hypervisor takes microseconds over each cpuid.

@kiln.known_level = internal global i32 -1

define internal i32 @kiln.level() #0 {
entry:
  %known = load atomic i32, ptr @kiln.known_level monotonic, align 4
  %unknown = icmp slt i32 %known, 0
  br i1 %unknown, label %ask, label %done
ask:
  %found = call i32 @kiln.find_level()
  store atomic i32 %found, ptr @kiln.known_level monotonic, align 4
  ret i32 %found
done:
  ret i32 %known
}

define internal i32 @kiln.find_level() #0 {
entry:
  %basic = call { i32, i32, i32, i32 } @kiln.cpuid(i32 1)
  %extended = call { i32, i32, i32, i32 } @kiln.cpuid(i32 -2147483647)
  %basic.c = extractvalue { i32, i32, i32, i32 } %basic, 2
  %extended.c = extractvalue { i32, i32, i32, i32 } %extended, 2
  %sse = call i1 @kiln.has(i32 %basic.c, i32 u0x00982201)   ; SSE3, SSSE3, CX16, SSE4.1, SSE4.2, POPCNT
  %lahf = call i1 @kiln.has(i32 %extended.c, i32 1)
  %v2 = and i1 %sse, %lahf
  br i1 %v2, label %above.v1, label %done
above.v1:
  %avx = call i1 @kiln.has(i32 %basic.c, i32 u0x3C401000)   ; FMA, MOVBE, XSAVE, OSXSAVE, AVX, F16C
  br i1 %avx, label %has.xsave, label %done
has.xsave: ; so the processor has leaf 7, and xgetbv
  %more = call { i32, i32, i32, i32 } @kiln.cpuid(i32 7)
  %more.b = extractvalue { i32, i32, i32, i32 } %more, 1
  %saved = call i32 asm sideeffect "xgetbv", "={ax},{cx},~{dx}"(i32 0)
  %avx2 = call i1 @kiln.has(i32 %more.b, i32 u0x00000128)   ; BMI1, AVX2, BMI2
  %lzcnt = call i1 @kiln.has(i32 %extended.c, i32 32)
  %ymm = call i1 @kiln.has(i32 %saved, i32 6)
  %instructions = and i1 %avx2, %lzcnt
  %v3 = and i1 %instructions, %ymm
  br i1 %v3, label %above.v2, label %done
above.v2:
  %avx512 = call i1 @kiln.has(i32 %more.b, i32 u0xD0030000) ; F, DQ, CD, BW, VL
  %zmm = call i1 @kiln.has(i32 %saved, i32 u0x000000E0)
  %v4 = and i1 %avx512, %zmm
  %more.c = extractvalue { i32, i32, i32, i32 } %more, 2
  %icl = call i1 @kiln.has(i32 %more.c, i32 u0x00005842)    ; VBMI, VBMI2, VNNI, BITALG, VPOPCNTDQ
  %wide = select i1 %icl, i32 4, i32 3
  %highest = select i1 %v4, i32 %wide, i32 2
  ret i32 %highest
done:
  %level = phi i32 [0, %entry], [1, %above.v1], [1, %has.xsave]
  ret i32 %level
}

; cpuid returns eax, ebx, ecx and edx for a leaf.
define internal { i32, i32, i32, i32 } @kiln.cpuid(i32 %leaf) #0 {
entry:
  %all = call { i32, i32, i32, i32 } asm sideeffect "cpuid", "={ax},={bx},={cx},={dx},{ax},{cx}"(i32 %leaf, i32 0)
  ret { i32, i32, i32, i32 } %all
}

define internal i1 @kiln.has(i32 %word, i32 %bits) #0 {
entry:
  %common = and i32 %word, %bits
  %all = icmp eq i32 %common, %bits
  ret i1 %all
}
