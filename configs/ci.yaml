# --config ci: for each commit. The budget stays the default, which counts runs and ticks, so one
# commit gets one result on every machine.
seed: 1
keep_going: true  # report every cause, not only each leaf's first
limits:
  tick_ms: 20000  # a busy runner is slow, which is no hang
