# Serializable reads skip the leader, so etcd allows them to be stale. The check must see that.
cluster: 1
nodes:
  etcd1: {run: [etcd, --config-file, etcd1.conf], ready: {output: ready to serve}}
  etcd2: {run: [etcd, --config-file, etcd2.conf], ready: {output: ready to serve}}
  etcd3: {run: [etcd, --config-file, etcd3.conf], ready: {output: ready to serve}}
workload:
  client: {run: [perl, client.pl, "1", serializable]}
network: {latency: 30ms..50ms}
faults: {partitions: 1, until: 1s}
history: kv
