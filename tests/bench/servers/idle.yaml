cluster: 1
nodes:
  primary: {run: [redis-server], ready: {port: 6379}}
workload:
  sleeper: {run: [sleep, "10000"]}
