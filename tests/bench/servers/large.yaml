cluster: 1
nodes:
  cache:
    run: [redis-server, --protected-mode, "no", --save, "", --enable-debug-command, "yes"]
    ready: {port: 6379}
setup: {run: [redis-cli, -e, -h, cache, debug, populate, "10000", key, "100000"]}
workload:
  client: {run: [redis-cli, -e, -h, cache, -r, "100", append, "key:7", more]}
