# Redis syncs its log before each reply, so a power loss takes no acknowledged write.
cluster: 1
nodes:
  redis:
    run: bash server.sh --appendfsync always
    ready: {output: Ready to accept connections}
workload:
  writer: {run: bash writer.sh}
check: {run: sh check.sh}
network: {latency: 5ms..15ms}
faults: {crashes: 2, until: 5s}
