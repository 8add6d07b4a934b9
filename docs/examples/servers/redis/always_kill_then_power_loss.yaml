# This fails: after a kill, Redis serves what it loads from its log without syncing it first.
cluster: 1
nodes:
  redis:
    run: bash server.sh --appendfsync always
    ready: {output: Ready to accept connections}
workload:
  writer: {run: bash writer.sh}
check: {run: sh check.sh}
network: {latency: 5ms..15ms}
faults: {crashes: 1, kills: 1, until: 5s}
