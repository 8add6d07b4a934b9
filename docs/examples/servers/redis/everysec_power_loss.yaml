# This fails: Redis syncs its log once a second, so a power loss takes acknowledged writes.
cluster: 1
nodes:
  redis:
    run: bash server.sh --appendfsync everysec
    ready: {output: Ready to accept connections}
workload:
  writer: {run: bash writer.sh}
check: {run: sh check.sh}
network: {latency: 5ms..15ms}
faults: {crashes: 1, until: 5s}
