#!/bin/sh
# One shard of `backtick run` for each task of a Slurm job array, and a job that merges them:
#
#   sbatch --array=1-16 slurm.sbatch results build/server_test --mode fuzz --time 1h
#
# The first word is a folder, and the rest go to `backtick run`. Every machine must see that folder,
# the program and `backtick` at the same paths. The verdict lands in FOLDER/JOB/report.txt, beside
# report.html and junit.xml, and is the exit code of the job named backtick-report.
#
#SBATCH --job-name=backtick
#SBATCH --array=1-4
#SBATCH --output=backtick-%A-%a.out
# A second try would leave the shard there twice.
#SBATCH --no-requeue
# A shard uses every core that it is given.
#SBATCH --cpus-per-task=1
# At the time limit a shard gets this long to save what it has found.
#SBATCH --signal=B:TERM@60
set -eu

if [ $# -lt 2 ] || [ -z "${SLURM_ARRAY_JOB_ID:-}" ]; then
    echo "usage: sbatch [--array=1-N] slurm.sbatch FOLDER PROGRAM [FLAGS OF backtick run]" >&2
    exit 2
fi
folder=$1/$SLURM_ARRAY_JOB_ID
shift
number=$(((SLURM_ARRAY_TASK_ID - SLURM_ARRAY_TASK_MIN) / ${SLURM_ARRAY_TASK_STEP:-1} + 1))
mkdir -p "$folder"

# After any end, so that a shard that was lost is reported as missing.
if [ "$number" -eq 1 ]; then
    # shellcheck disable=SC2016 # the merging job expands it
    BACKTICK_FOLDER=$folder sbatch --job-name=backtick-report --export=ALL \
        ${SLURM_JOB_ACCOUNT:+"--account=$SLURM_JOB_ACCOUNT"} \
        ${SLURM_JOB_PARTITION:+"--partition=$SLURM_JOB_PARTITION"} \
        --dependency="afterany:$SLURM_ARRAY_JOB_ID" --output="$folder/report.txt" --wrap='
            backtick report "$BACKTICK_FOLDER" --html "$BACKTICK_FOLDER/report.html" \
                --junit "$BACKTICK_FOLDER/junit.xml"
            exec backtick report "$BACKTICK_FOLDER"'
fi

exec backtick run --jobs "${SLURM_CPUS_PER_TASK:-1}" --shard "$number/$SLURM_ARRAY_TASK_COUNT" \
    --out "$folder/shard-$number" "$@"
