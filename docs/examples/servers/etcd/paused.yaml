# The same members, only ever paused.
cluster: 1
nodes:
  etcd1: {run: [etcd, --config-file, etcd1.conf], ready: {output: ready to serve}}
  etcd2: {run: [etcd, --config-file, etcd2.conf], ready: {output: ready to serve}}
  etcd3: {run: [etcd, --config-file, etcd3.conf], ready: {output: ready to serve}}
workload:
  client: {run: [perl, client.pl, "2.5"]}
network: {latency: 30ms..50ms}
faults: {pauses: 1}
history: kv
