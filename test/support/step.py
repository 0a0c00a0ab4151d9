# For gdb: steps a thread through one round of Stepped. At each new place it prints the registers, and waits for a line.
import gdb
import sys

REGISTERS, EVERY = gdb.convenience_variable("registers").string().split(), int(gdb.convenience_variable("every"))
MOST_STEPS = 30000
end = int(gdb.parse_and_eval("(long) &JVM_TotalMemory"))
seen = set()
for _ in range(MOST_STEPS):
    # The clock is read again if it has moved meanwhile, and at this pace it always has.
    gdb.execute("finish" if "clock_gettime" in (gdb.selected_frame().name() or "") else "stepi", to_string=True)
    frame = gdb.selected_frame()
    place = (frame.pc(), int(frame.read_register("sp")))
    if frame.pc() == end:
        break
    if place in seen:
        continue
    seen.add(place)
    # C code differs little from one instruction to the next, and there is much of it.
    if gdb.solib_name(frame.pc()) and len(seen) % EVERY != 0:
        continue
    values = [int(frame.read_register(name)) % 2**64 for name in REGISTERS]
    print("at", gdb.selected_thread().ptid[1], *values, flush=True)
    sys.stdin.readline()
else:
    raise gdb.GdbError("the round does not end")
