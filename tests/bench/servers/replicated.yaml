cluster: 1
nodes:
  primary:
    run: [redis-server, --protected-mode, "no", --save, "", --repl-diskless-sync-delay, "0"]
    ready: {port: 6379}
  replica:
    run: [redis-server, --replicaof, primary, "6379", --save, ""]
    ready: {output: "sync: Finished with success"}
workload:
  client: {run: [redis-cli, -h, primary, -r, "100", incr, count]}
