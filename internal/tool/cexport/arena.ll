; Scratch memory for a launch from C. Linux gives a page memory when it is first touched, so all of an arena is ready.

%arena = type { ptr, ptr, [2 x i64], i64, i64, i64, i64 } ; abi.Arena: start, end, used, held, limit, peak, ready

@kiln.setting = private unnamed_addr constant [19 x i8] c"KILN_SCRATCH_BYTES\00"

declare ptr @getenv(ptr)
declare i64 @atoll(ptr)
declare ptr @mmap(ptr, i64, i32, i32, i32, i64)
declare i32 @munmap(ptr, i64)

; runInArenas is run for a kernel that has scratch memory.
define internal i32 @kiln.runInArenas(ptr %launch, ptr %kernel, ptr %frame, ptr %worker) #0 {
entry:
  %text = call ptr @getenv(ptr @kiln.setting)
  %unset = icmp eq ptr %text, null
  br i1 %unset, label %open, label %parse
parse:
  %number = call i64 @atoll(ptr %text)
  br label %open
open:
  %asked = phi i64 [0, %entry], [%number, %parse]
  %positive = icmp sgt i64 %asked, 0
  %limit = select i1 %positive, i64 %asked, i64 $DefaultArenaLimit
  %opened = call i1 @kiln.open(ptr %worker, i64 %limit, i64 0, i64 0)
  br i1 %opened, label %run, label %fail
fail:
  ret i32 $noMemory
run:
  %status = call i32 @kiln.run(ptr %launch, ptr %kernel, ptr %frame, ptr %worker)
  call void @kiln.close(ptr %worker)
  ret i32 %status
}

; openLike gives a helper's worker arenas, if the caller's has them.
define internal i1 @kiln.openLike(ptr %worker, ptr %caller) #0 {
entry:
  %at = getelementptr i8, ptr %caller, i64 -$arenas
  %serial = load [2 x %arena], ptr %at
  %limit = extractvalue [2 x %arena] %serial, 1, 4
  %low0 = extractvalue [2 x %arena] %serial, 0, 2, 0
  %high0 = extractvalue [2 x %arena] %serial, 0, 2, 1
  %low1 = extractvalue [2 x %arena] %serial, 1, 2, 0
  %high1 = extractvalue [2 x %arena] %serial, 1, 2, 1
  %held0 = add i64 %low0, %high0
  %held1 = add i64 %low1, %high1
  %opened = call i1 @kiln.open(ptr %worker, i64 %limit, i64 %held0, i64 %held1)
  ret i1 %opened
}

; open maps both of a worker's arenas at once, unless the limit is zero. The first is that for calls.
define internal i1 @kiln.open(ptr %worker, i64 %limit, i64 %held0, i64 %held1) #0 {
entry:
  %at = getelementptr i8, ptr %worker, i64 -$arenas
  store [2 x %arena] zeroinitializer, ptr %at
  %none = icmp eq i64 %limit, 0
  br i1 %none, label %done, label %map
map:
  %stack = add i64 %limit, $StackMargin
  %last = or i64 %stack, 4095
  %half = add i64 %last, 1
  %bytes = shl i64 %half, 1
  ; PROT_READ | PROT_WRITE, and MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE
  %start = call ptr @mmap(ptr null, i64 %bytes, i32 3, i32 16418, i32 -1, i64 0)
  %failed = icmp eq ptr %start, inttoptr (i64 -1 to ptr)
  br i1 %failed, label %fail, label %fill
fail:
  ret i1 false
fill:
  %middle = getelementptr i8, ptr %start, i64 %half
  %end = getelementptr i8, ptr %start, i64 %bytes
  %limited = insertvalue %arena zeroinitializer, i64 %limit, 4
  %ready = insertvalue %arena %limited, i64 %half, 6
  %deeper = insertvalue %arena %ready, i64 %stack, 4
  %a0 = insertvalue %arena %deeper, ptr %start, 0
  %a1 = insertvalue %arena %a0, ptr %middle, 1
  %a2 = insertvalue %arena %a1, i64 %held0, 3
  %b0 = insertvalue %arena %ready, ptr %middle, 0
  %b1 = insertvalue %arena %b0, ptr %end, 1
  %b2 = insertvalue %arena %b1, i64 %held1, 3
  %second = getelementptr %arena, ptr %at, i64 1
  store %arena %a2, ptr %at
  store %arena %b2, ptr %second
  br label %done
done:
  ret i1 true
}

define internal void @kiln.close(ptr %worker) #0 {
entry:
  %at = getelementptr i8, ptr %worker, i64 -$arenas
  %first = load %arena, ptr %at
  %start = extractvalue %arena %first, 0
  %half = extractvalue %arena %first, 6
  %bytes = shl i64 %half, 1
  %none = icmp eq ptr %start, null
  br i1 %none, label %return, label %unmap
unmap:
  call i32 @munmap(ptr %start, i64 %bytes)
  br label %return
return:
  ret void
}
