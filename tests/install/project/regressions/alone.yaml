backtick: 1
program: till_test
test: one_clerk
