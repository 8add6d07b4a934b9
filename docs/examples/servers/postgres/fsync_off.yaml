# This fails: with fsync off, a power loss takes committed transactions.
cluster: 1
nodes:
  db:
    run: sh server.sh -c fsync=off
    ready: {output: ready to accept connections}
workload:
  writer: {run: sh writer.sh}
check: {run: sh check.sh}
network: {latency: 5ms..15ms}
faults: {crashes: 1, until: 5s}
