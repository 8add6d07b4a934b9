# As recorded: FAIL at tick 6: the total is 5 (sample.c:40)
backtick: 1
program: sample
test: till
seed: 1
choose:
  first: 1
strict: true
pins:
  - counter#1: before sum#1  # tick 1, sample.c:30, in turn: release 1, release 4, place 1, place 4, reveal 0, served ...
  - taken#1.1: release 1     # tick 1, sample.c:31: the plain answer
  - taken#1.2: release 4     # tick 1, sample.c:31: the plain answer
  - queue#1.1: place 1       # tick 1, sample.c:32: the plain answer
  - queue#1.2: place 4       # tick 1, sample.c:32: the only option
  - total#1: reveal 0        # tick 1, sample.c:33: the only option
  - sum#1: next 1            # tick 2, sample.c:29: the plain answer
  - counter#2: before sum#2  # tick 3, sample.c:30, in turn: release [], reveal 1, seen 0 -> 1
  - taken#2: release []      # tick 3, sample.c:31: the only option
  - total#2: reveal 1        # tick 3, sample.c:33: the only option
  - sum#2: next 4            # tick 4, sample.c:29: the only option
  - taken#3: release []      # tick 5, sample.c:31: the only option
  - total#3: reveal 5        # tick 5, sample.c:33: the only option
