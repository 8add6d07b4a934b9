# etcd 3.4.23 answers a linearizable read with a value that has been overwritten. The run passes if
# any of the three delays is left out.
backtick: 2
program: paused.yaml
command: paused.yaml
test: paused
seed: 3
fails:
  kind: history
  at: paused.yaml:11
  message: 'the history is not linearizable: write "x" 4; then write "x" 22; then read "x" -> 4'
pins:
  # The leader has just sent heartbeats to confirm a read of etcd1's. Meanwhile etcd2 takes over.
  - after etcd1->etcd3 tcp:2380#57: pause etcd3
  - etcd3 pause#1: delay 3 s
  # When it wakes it hears the client first, then etcd1's answer and retry, 10 ms later...
  - etcd1->etcd3 tcp:2380#58: inject delay 3044 ms
  # ...then etcd2's old answer, and only after that of the new term.
  - etcd2->etcd3 tcp:2380#61: inject delay 3058 ms
  - etcd2->etcd3 tcp:2380#70: inject delay 1943 ms
