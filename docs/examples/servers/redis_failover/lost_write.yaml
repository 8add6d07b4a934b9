# As recorded: FAIL at tick 7765: check exited with status 1: 1 to 5 were acknowledged, and the primary has only {1 2 3} (failover.yaml:9)
backtick: 2
program: failover.yaml
command: failover.yaml
test: failover
seed: 8857471719570341891
limits:
  stall_ms: 100
fails:
  kind: check
  at: failover.yaml:9
  message: "check exited with status 1: 1 to 5 were acknowledged, and the primary has only {1 2 3}"
pins:
  - after primary->writer tcp:6379#4: isolate primary  # tick 2582, failover.yaml:10: instead of none
