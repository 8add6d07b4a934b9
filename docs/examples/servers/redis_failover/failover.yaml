cluster: 1
nodes:
  primary: {run: redis-server redis.conf, ready: {port: 6379}}
  replica: {count: 2, run: redis-server redis.conf --replicaof primary 6379}
  sentinel: {count: 3, run: redis-sentinel sentinel.conf}
setup: {run: bash settle.sh}
workload:
  writer: {run: bash writer.sh}   # adds 1 to 5 to a set, each until it is acknowledged
check: {run: bash check.sh}       # all five must be there
faults: {partitions: 1, until: 10s}
