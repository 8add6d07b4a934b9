# As recorded: FAIL at tick 16: a ping was lost (sample.c:84)
backtick: 1
program: sample
test: relay
seed: 13621158387431175091
pins:
  - test->n1 ping#2: drop    # tick 0, sample.c:77: instead of deliver
  - die#1: draw 0            # tick 2, sample.c:57: instead of draw 5
  - die#2: draw 0            # tick 3, sample.c:57: instead of draw 4
  - disk full#1: fail        # tick 14, sample.c:81: instead of succeed
  - test choice#1: choose 0  # tick 14, sample.c:82: the plain answer
