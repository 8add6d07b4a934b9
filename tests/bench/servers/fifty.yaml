cluster: 1
nodes:
  cache:
    count: 50
    run: [redis-server, --protected-mode, "no", --save, ""]
    ready: {port: 6379}
workload:
  client:
    run: for n in $(seq 50); do redis-cli -h cache$n ping | grep -q PONG || exit 1; done
