; What a launch from C does for package cpu's driver: calls, memory and threads. The functions resume, next,
; partialWords and assign are those of driver.go.txt. driver.go fills in the names that follow a dollar sign.

%launch = type { ptr, ptr, %fault }                     ; kiln_launch
%fault = type { ptr, ptr, i64, [256 x i8] }             ; kiln_fault
%slice = type { ptr, i64, i64 }
%kernel = type { ptr, ptr, ptr, ptr, i64, i64, %slice } ; name, serial function, those of tasks, sites, a worker's bytes, the frame's words, tasks
%task = type { i64, i64, i64, i64, i1, %slice, [2 x %slice] } ; abi.Task
%site = type { ptr, i64, ptr, ptr }                     ; file, line, format, format if the first operand is negative
%driver = type { ptr, %slice, %slice }                  ; how a driver starts: frame, words, tasks
%job = type { ptr, ptr, ptr, ptr, ptr, i32 }            ; kernel, driver, frame, the caller's worker, partials, status

declare ptr @aligned_alloc(i64, i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)
declare ptr @memmove(ptr, ptr, i64)
declare i32 @snprintf(ptr, i64, ptr, ...)
declare ptr @memset(ptr, i32, i64)

; run takes the steps that the driver asks for. The frame is zero but for its Args and Vars.
define internal i32 @kiln.run(ptr %launch, ptr %kernel, ptr %frame, ptr %worker) #0 {
entry:
  %job = alloca %job
  %driver = alloca [$driverSize x i8], align 8
  %k = load %kernel, ptr %kernel
  %serial = extractvalue %kernel %k, 1
  %words = extractvalue %kernel %k, 5
  %tasks = extractvalue %kernel %k, 6
  %d0 = insertvalue %driver zeroinitializer, ptr %frame, 0
  %d1 = insertvalue %driver %d0, ptr %frame, 1, 0
  %d2 = insertvalue %driver %d1, i64 %words, 1, 1
  %d3 = insertvalue %driver %d2, i64 %words, 1, 2
  %d4 = insertvalue %driver %d3, %slice %tasks, 2
  store %driver %d4, ptr %driver
  %j0 = insertvalue %job zeroinitializer, ptr %kernel, 0
  %j1 = insertvalue %job %j0, ptr %driver, 1
  %j2 = insertvalue %job %j1, ptr %frame, 2
  %j3 = insertvalue %job %j2, ptr %worker, 3
  %first = call i64 @kiln.resume(ptr %driver)
  br label %take
take:
  %step = phi i64 [%first, %entry], [%next, %report]
  %old = phi ptr [null, %entry], [%partials, %report]
  %isSerial = icmp eq i64 %step, 0
  br i1 %isSerial, label %call, label %allocate
call:
  %asked = call i32 @kiln.enter(ptr %serial, ptr %frame, ptr %worker)
  %done = icmp eq i32 %asked, $Done
  br i1 %done, label %end, label %report
allocate:
  %room = call i64 @kiln.partialWords(ptr %driver, i64 %step)
  %bytes = mul i64 %room, 8
  %never.zero = add i64 %bytes, 8
  %new = call ptr @realloc(ptr %old, i64 %never.zero)
  %lacking = icmp eq ptr %new, null
  br i1 %lacking, label %report, label %work
work:
  %j4 = insertvalue %job %j3, ptr %new, 4
  store %job %j4, ptr %job
  call void @kiln.share(ptr %launch, ptr %job, i64 %step, ptr %worker)
  %status.at = getelementptr %job, ptr %job, i32 0, i32 5
  %ran = load i32, ptr %status.at
  br label %report
report:
  %status = phi i32 [%asked, %call], [$noMemory, %allocate], [%ran, %work]
  %partials = phi ptr [%old, %call], [%old, %allocate], [%new, %work]
  %wide = sext i32 %status to i64
  %mode = call i64 @kiln.mode()
  call void @kiln.switch(i64 %mode)
  %next = call i64 @kiln.next(ptr %driver, i64 %wide, ptr %partials)
  call void @kiln.switch(i64 %mode)
  %over = icmp slt i64 %next, 0
  br i1 %over, label %end, label %take
end:
  %last = phi i32 [$Done, %call], [%status, %report]
  %held = phi ptr [%old, %call], [%partials, %report]
  call void @free(ptr %held)
  %faulted = icmp eq i32 %last, $Faulted
  %wanted = icmp ne ptr %launch, null
  %tell = and i1 %faulted, %wanted
  br i1 %tell, label %explain, label %return
explain:
  call void @kiln.explain(ptr %launch, ptr %kernel, ptr %worker)
  br label %return
return:
  ret i32 %last
}

; enter calls a kernel's code with Go's rounding and denormals. Linking with -ffast-math is enough to change a program's.
define internal i32 @kiln.enter(ptr %code, ptr %frame, ptr %worker) #0 {
entry:
  %mode = call i64 @kiln.mode()
  call void @kiln.switch(i64 %mode)
  %status = call i32 %code(ptr %frame, ptr %worker)
  call void @kiln.switch(i64 %mode)
  ret i32 %status
}

; switch goes from the thread's mode to Go's, or back.
define internal void @kiln.switch(i64 %difference) #0 {
entry:
  %same = icmp eq i64 %difference, 0
  br i1 %same, label %return, label %flip
flip:
  call void @kiln.flip(i64 %difference)
  br label %return
return:
  ret void
}

; share runs a job's chunks with the caller's parallel-for, or else one after another.
define internal void @kiln.share(ptr %launch, ptr %job, i64 %count, ptr %worker) #0 {
entry:
  %several = icmp sgt i64 %count, 1
  %given = icmp ne ptr %launch, null
  %may = and i1 %several, %given
  br i1 %may, label %look, label %alone
look:
  %for = load ptr, ptr %launch
  %has = icmp ne ptr %for, null
  br i1 %has, label %parallel, label %alone
parallel:
  %user.at = getelementptr %launch, ptr %launch, i32 0, i32 1
  %user = load ptr, ptr %user.at
  call void %for(ptr %user, i64 %count, ptr @kiln.body, ptr %job)
  br label %return
alone:
  %chunk = phi i64 [0, %entry], [0, %look], [%next, %alone]
  call void @kiln.chunk(ptr %job, i64 %chunk, ptr %worker)
  %next = add i64 %chunk, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %alone, label %return
return:
  ret void
}

; body is what the caller's parallel-for calls. Its thread's stack may be too small for a worker.
define internal void @kiln.body(ptr %job, i64 %chunk) #0 {
entry:
  %kernel = load ptr, ptr %job
  %size.at = getelementptr %kernel, ptr %kernel, i32 0, i32 4
  %size = load i64, ptr %size.at
  %bytes = add i64 %size, $arenas
  %block = call ptr @aligned_alloc(i64 $Align, i64 %bytes)
  %lacking = icmp eq ptr %block, null
  br i1 %lacking, label %fail, label %open
open:
  %worker = getelementptr i8, ptr %block, i64 $arenas
  %caller.at = getelementptr %job, ptr %job, i32 0, i32 3
  %caller = load ptr, ptr %caller.at
  %opened = call i1 @kiln.openLike(ptr %worker, ptr %caller)
  br i1 %opened, label %work, label %fail
fail:
  call void @free(ptr %block)
  %status.at = getelementptr %job, ptr %job, i32 0, i32 5
  cmpxchg ptr %status.at, i32 $Done, i32 $noMemory monotonic monotonic
  ret void
work:
  call void @kiln.chunk(ptr %job, i64 %chunk, ptr %worker)
  call void @kiln.close(ptr %worker)
  call void @free(ptr %block)
  ret void
}

; chunk runs one, unless another has failed. The first fault goes to the caller's worker.
define internal void @kiln.chunk(ptr %job, i64 %chunk, ptr %worker) #0 {
entry:
  %status.at = getelementptr %job, ptr %job, i32 0, i32 5
  %before = load atomic i32, ptr %status.at monotonic, align 4
  %go = icmp eq i32 %before, $Done
  br i1 %go, label %work, label %return
work:
  %j = load [5 x ptr], ptr %job
  %kernel = extractvalue [5 x ptr] %j, 0
  %driver = extractvalue [5 x ptr] %j, 1
  %frame = extractvalue [5 x ptr] %j, 2
  %partials = extractvalue [5 x ptr] %j, 4
  %address = ptrtoint ptr %partials to i64
  %task = call i64 @kiln.assign(ptr %driver, ptr %worker, i64 %chunk, i64 %address)
  %k = load %kernel, ptr %kernel
  %functions = extractvalue %kernel %k, 2
  %function.at = getelementptr ptr, ptr %functions, i64 %task
  %function = load ptr, ptr %function.at
  %ran = call i32 @kiln.enter(ptr %function, ptr %frame, ptr %worker)
  %fine = icmp eq i32 %ran, $Done
  br i1 %fine, label %return, label %fail
fail:
  %swap = cmpxchg ptr %status.at, i32 $Done, i32 $Faulted monotonic monotonic
  %won = extractvalue { i32, i1 } %swap, 1
  br i1 %won, label %keep, label %return
keep:
  %caller = extractvalue [5 x ptr] %j, 3
  call ptr @memmove(ptr %caller, ptr %worker, i64 $workerHeader)
  br label %return
return:
  ret void
}

; explain fills in the launch's kiln_fault.
define internal void @kiln.explain(ptr %launch, ptr %kernel, ptr %worker) #0 {
entry:
  %k = load %kernel, ptr %kernel
  %name = extractvalue %kernel %k, 0
  %sites = extractvalue %kernel %k, 3
  %number.at = getelementptr i8, ptr %worker, i64 $Site
  %number = load i64, ptr %number.at
  %site.at = getelementptr %site, ptr %sites, i64 %number
  %s = load %site, ptr %site.at
  %file = extractvalue %site %s, 0
  %line = extractvalue %site %s, 1
  %usual = extractvalue %site %s, 2
  %negative = extractvalue %site %s, 3
  %operands.at = getelementptr i8, ptr %worker, i64 $Operands
  %operands = load [2 x i64], ptr %operands.at
  %a = extractvalue [2 x i64] %operands, 0
  %b = extractvalue [2 x i64] %operands, 1
  %below = icmp slt i64 %a, 0
  %format = select i1 %below, ptr %negative, ptr %usual
  %name.at = getelementptr %launch, ptr %launch, i32 0, i32 2, i32 0
  %file.at = getelementptr %launch, ptr %launch, i32 0, i32 2, i32 1
  %line.at = getelementptr %launch, ptr %launch, i32 0, i32 2, i32 2
  %message = getelementptr %launch, ptr %launch, i32 0, i32 2, i32 3
  store ptr %name, ptr %name.at
  store ptr %file, ptr %file.at
  store i64 %line, ptr %line.at
  call i32 (ptr, i64, ptr, ...) @snprintf(ptr %message, i64 256, ptr %format, i64 %a, i64 %b)
  ret void
}
