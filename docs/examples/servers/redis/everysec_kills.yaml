# Redis writes its log before each reply, and the kernel still has that after a kill.
cluster: 1
nodes:
  redis:
    run: bash server.sh --appendfsync everysec
    ready: {output: Ready to accept connections}
workload:
  writer: {run: bash writer.sh}
check: {run: sh check.sh}
network: {latency: 5ms..15ms}
faults: {kills: 2, until: 5s}
