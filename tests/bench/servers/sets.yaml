cluster: 1
nodes:
  primary: {run: [redis-server, --protected-mode, "no", --save, ""], ready: {port: 6379}}
workload:
  client: {run: [redis-benchmark, -h, primary, -t, set, -n, "50000", -q]}
