; IR that clang seldom writes. Each call of @check states a value, so the program prints only "ok".

%outer = type { i8, %inner, [2 x i16] }
%inner = type <{ i8, i32 }>

@failure = private constant [22 x i8] c"%d: got %ld, not %ld\0A\00"
@success = private constant [3 x i8] c"ok\00"
@lanes = global <4 x i32> <i32 1, i32 2, i32 3, i32 4>
@flags = global <8 x i1> <i1 true, i1 false, i1 true, i1 false, i1 false, i1 false, i1 false, i1 true>
@fives = global <2 x i16> splat (i16 5)
@record = global %outer { i8 1, %inner <{ i8 2, i32 3 }>, [2 x i16] [i16 4, i16 5] }
@middle = alias i32, getelementptr (%outer, ptr @record, i32 0, i32 1, i32 1)
@0 = global i64 sub (i64 ptrtoint (ptr getelementptr (i32, ptr null, i64 3) to i64), i64 2)

declare i32 @printf(ptr, ...)
declare i32 @puts(ptr)

define internal fastcc void @check(i32 %case, i64 %got, i64 %wanted) {
  %same = icmp eq i64 %got, %wanted
  br i1 %same, label %done, label %"not equal", !prof !0
"not equal":
  call i32 (ptr, ...) @printf(ptr @failure, i32 %case, i64 %got, i64 %wanted)
  br label %done
done:
  ret void
}

define { i64, [2 x i64] } @pick(i1 %first, { i64, [2 x i64] } %given) {
entry:
  br label %early
late:
  %merged = phi { i64, [2 x i64] } [ %changed, %early ], [ { i64 7, [2 x i64] zeroinitializer }, %other ]
  %frozen = freeze { i64, [2 x i64] } %merged
  %chosen = select i1 %again, { i64, [2 x i64] } %frozen, { i64, [2 x i64] } %merged
  ret { i64, [2 x i64] } %chosen
early:
  %again = xor i1 %first, true
  %head = extractvalue { i64, [2 x i64] } %given, 0
  %changed = insertvalue { i64, [2 x i64] } %given, i64 %head, 1, 1
  br i1 %first, label %late, label %other
other:
  br label %late
dead:
  %self = getelementptr i8, ptr %self, i64 0
  %ring = add i32 %ring, 1
  br label %dead
}

define void @aggregates() {
  %pair = call { i64, [2 x i64] } @pick(i1 true, { i64, [2 x i64] } { i64 3, [2 x i64] [i64 4, i64 5] })
  %array = extractvalue { i64, [2 x i64] } %pair, 1
  %last = extractvalue [2 x i64] %array, 1
  call fastcc void @check(i32 1, i64 %last, i64 3)
  %copy = alloca %outer
  %whole = load %outer, ptr @record
  store %outer %whole, ptr %copy
  %place = getelementptr %outer, ptr %copy, i64 0, i32 2, i64 %last
  %before = getelementptr i16, ptr %place, i8 -2
  %short = load i16, ptr %before
  %wide = zext i16 %short to i64
  call fastcc void @check(i32 2, i64 %wide, i64 5)
  ret void
}

define void @constants(i32 %choice) {
  switch i32 %choice, label %other [ i32 1, label %joined  i32 2, label %joined ]
other:
  br label %joined
joined:
  %address = phi ptr [ getelementptr (i8, ptr @lanes, i64 8), %0 ], [ @lanes, %other ], [ getelementptr (i8, ptr @lanes, i64 8), %0 ]
  %lane = load i32, ptr %address
  %aliased = load i32, ptr @middle, align 1
  %bits = load i8, ptr @flags
  %halves = load i32, ptr @fives
  %size = load i64, ptr @0
  %1 = zext i32 %lane to i64
  %2 = zext i32 %aliased to i64
  %5 = zext i8 %bits to i64
  zext i32 %halves to i64
  call fastcc void @check(i32 3, i64 %1, i64 3)
  call fastcc void @check(i32 4, i64 %2, i64 3)
  call fastcc void @check(i32 5, i64 %5, i64 133)
  call fastcc void @check(i32 6, i64 %6, i64 327685)
  call fastcc void @check(i32 7, i64 %size, i64 10)
  ret void
}

define void @vectors(<4 x i1> %mask, <4 x float> %reals) {
  %spread = getelementptr i32, ptr @lanes, <4 x i64> <i64 3, i64 2, i64 1, i64 0>
  %gathered = call <4 x i32> @llvm.masked.gather.v4i32.v4p0(<4 x ptr> align 4 %spread, <4 x i1> %mask, <4 x i32> splat (i32 10))
  %sum = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %gathered)
  %1 = zext i32 %sum to i64
  call fastcc void @check(i32 8, i64 %1, i64 24)
  %reversed = call <4 x i32> @llvm.vector.reverse.v4i32(<4 x i32> <i32 50, i32 60, i32 70, i32 80>)
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %reversed, ptr @lanes, i32 4, <4 x i1> %mask)
  %stored = load <4 x i32>, ptr @lanes
  %total = call i32 @llvm.vector.reduce.add.v4i32(<4 x i32> %stored)
  %2 = zext i32 %total to i64
  call fastcc void @check(i32 9, i64 %2, i64 124)
  %first = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> %mask, i1 false)
  call fastcc void @check(i32 10, i64 %first, i64 1)
  %active = call <4 x i1> @llvm.get.active.lane.mask.v4i1.i64(i64 %first, i64 4)
  %packed = bitcast <4 x i1> %active to i4
  %3 = zext i4 %packed to i64
  call fastcc void @check(i32 11, i64 %3, i64 7)
  %ordered = call float @llvm.vector.reduce.fadd.v4f32(float 1.0, <4 x float> %reals)
  %4 = fptosi float %ordered to i64
  call fastcc void @check(i32 12, i64 %4, i64 5)
  %largest = call float @llvm.vector.reduce.fmax.v4f32(<4 x float> %reals)
  %5 = fptosi float %largest to i64
  call fastcc void @check(i32 13, i64 %5, i64 1073741824)
  ret void
}

define void @scalars(i8 %negative, double %real) {
  %order = call i64 @llvm.scmp.i64.i8(i8 %negative, i8 1)
  call fastcc void @check(i32 14, i64 %order, i64 -1)
  %masked = call ptr @llvm.ptrmask.p0.i64(ptr inttoptr (i64 255 to ptr), i64 -16)
  %1 = ptrtoint ptr %masked to i64
  call fastcc void @check(i32 15, i64 %1, i64 240)
  %parts = call { double, double } @llvm.modf.f64(double %real)
  %integral = extractvalue { double, double } %parts, 1
  %2 = fptosi double %integral to i64
  call fastcc void @check(i32 16, i64 %2, i64 -250)
  %waves = call { double, double } @llvm.sincos.f64(double 0.0)
  %cosine = extractvalue { double, double } %waves, 1
  %3 = fptosi double %cosine to i64
  call fastcc void @check(i32 17, i64 %3, i64 1)
  %always = fcmp true double %real, 0x7FF8000000000000
  %4 = zext i1 %always to i64
  call fastcc void @check(i32 18, i64 %4, i64 1)
  %size = call i64 @llvm.objectsize.i64.p0(ptr %masked, i1 false, i1 true, i1 false)
  call fastcc void @check(i32 19, i64 %size, i64 -1)
  ; The declaration's `signext` counts, though the call does not repeat it.
  %extended = call i64 @widen(i8 %negative)
  call fastcc void @check(i32 20, i64 %extended, i64 -3)
  ret void
}

define i64 @widen(i8 signext %narrow) {
  %wide = sext i8 %narrow to i64
  ret i64 %wide
}

define i32 @main() {
  call void @aggregates()
  call void @constants(i32 2)
  call void @vectors(<4 x i1> <i1 false, i1 true, i1 false, i1 true>, <4 x float> <float 0x41D0000000000000, float -1073741824.0, float 2.0, float 3.0>)
  call void @scalars(i8 253, double -2.5075e+2)
  call i32 @puts(ptr @success)
  ret i32 0
}

!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = distinct !{!0,
                !1}
