# The same members, only ever paused.
cluster: 1
nodes:
  etcd:
    count: 3
    run: [sh, member.sh]
    ready: {output: ready to serve client requests}
workload:
  client: {run: [perl, client.pl, "7"]}
network: {latency: 150ms..200ms}
faults: {pauses: 1}
history: kv
