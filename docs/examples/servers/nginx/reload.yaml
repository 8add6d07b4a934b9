# nginx answers every request while it reloads its configuration.
cluster: 1
nodes:
  web:
    run: sh server.sh
    ready: {port: 8080}
workload:
  client: {run: bash client.sh, count: 3}
network: {latency: 1ms..20ms}
