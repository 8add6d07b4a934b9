# --config soak: for a nightly job. Each invocation searches new ground.
seed: random
time: 1h
keep_going: true
limits:
  tick_ms: 20000
