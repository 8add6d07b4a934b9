# Three members under every kind of fault. What the client sees must be linearizable.
cluster: 1
nodes:
  etcd1: {run: [etcd, --config-file, etcd1.conf], ready: {output: ready to serve}}
  etcd2: {run: [etcd, --config-file, etcd2.conf], ready: {output: ready to serve}}
  etcd3: {run: [etcd, --config-file, etcd3.conf], ready: {output: ready to serve}}
workload:
  client: {run: [perl, client.pl, "6"]}
network: {latency: 5ms..15ms}
faults: {kills: 1, crashes: 1, partitions: 1, one_way_partitions: 1, pauses: 1, skews: 1, slow_links: 1, until: 6s}
history: kv
