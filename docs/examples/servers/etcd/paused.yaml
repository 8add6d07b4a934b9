# The same members, only ever paused.
cluster: 1
nodes:
  etcd:
    count: 3
    run: [sh, member.sh]
    ready: {output: ready to serve client requests}
workload:
  client: {run: [perl, client.pl, "20"]}
network: {latency: 1ms..5ms}
faults: {pauses: 20}
history: kv
