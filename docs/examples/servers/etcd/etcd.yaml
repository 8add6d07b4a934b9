# Three members under every kind of fault. What the client sees must be linearizable.
cluster: 1
nodes:
  etcd:
    count: 3
    run: [sh, member.sh]
    ready: {output: ready to serve client requests}
workload:
  client: {run: [perl, client.pl, "6"]}
network: {latency: 5ms..15ms}
faults: {kills: 1, crashes: 1, partitions: 1, one_way_partitions: 1, pauses: 1, skews: 1, slow_links: 1}
history: kv
