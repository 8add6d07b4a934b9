# --config quick: a short look while you edit. An exhaustive test that needs more runs than this is
# inconclusive.
runs: 1000
