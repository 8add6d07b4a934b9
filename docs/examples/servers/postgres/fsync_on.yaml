# PostgreSQL recovers every committed transaction after a power loss.
cluster: 1
nodes:
  db:
    run: sh server.sh -c fsync=on
    ready: {output: ready to accept connections}
workload:
  writer: {run: sh writer.sh}
check: {run: sh check.sh}
network: {latency: 5ms..15ms}
faults: {crashes: 2, kills: 1, until: 5s}
