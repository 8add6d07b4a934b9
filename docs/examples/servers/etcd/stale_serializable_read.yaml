# As recorded: FAIL at tick 6512: the history is not linearizable: write "x" 1; then write "x" 5; then read "x" -> 1 (serializable.yaml:11)
backtick: 2
program: serializable.yaml
command: serializable.yaml
test: serializable
seed: 9851787880037274203
limits:
  stall_ms: 100
fails:
  kind: history
  at: serializable.yaml:11
  message: "the history is not linearizable: write \"x\" 1; then write \"x\" 5; then read \"x\" -> 1"
pins:
  - after etcd3->client tcp:2379#2: isolate etcd2  # tick 4554, serializable.yaml:10: instead of none
  - after client->etcd3 tcp:2379#8: heal  # tick 4821, serializable.yaml:10: instead of none
