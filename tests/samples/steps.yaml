backtick: 1
program: sample
test: till
seed: 0x2a
choose: {first: 2}
mode: plain
runs: 100
config: {tactic: sparse}
limits: {ticks: 5000}
strict: true
steps:
  - taken: {release_values: [2, 4]}
    queue: {order: [4, 2]}
    total: {reveal: 6}
