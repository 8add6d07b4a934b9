#!/bin/sh
# check.sh BUILD_FOLDER runs configs/slurm.sbatch on a one-machine Slurm of its own, and compares
# the merged shards with one whole run. It needs root and Debian's slurmctld, slurmd, slurm-client
# and munge. The daemons live in a network namespace that has only loopback, and read nothing from
# /etc/slurm.
set -eu

if [ $# -ne 1 ] || [ ! -x "$1/backtick" ]; then
    echo "usage: $0 BUILD_FOLDER" >&2
    exit 2
fi
if [ -z "${IN_OWN_NETWORK:-}" ]; then
    IN_OWN_NETWORK=yes exec unshare --net "$0" "$1"
fi
root=$(CDPATH='' cd -- "$(dirname -- "$0")/../.." && pwd)
PATH=$(CDPATH='' cd -- "$1" && pwd):$PATH:/usr/sbin
for tool in ip munged slurmctld slurmd sbatch; do
    command -v "$tool" >/dev/null || {
        echo "$tool is missing: apt-get install slurmctld slurmd slurm-client munge iproute2" >&2
        exit 2
    }
done

work=$(mktemp -d)
daemons=''
finish() {
    status=$?
    [ "$status" -eq 0 ] || tail -n 20 "$work"/*.log >&2
    # shellcheck disable=SC2086 # a list of process ids
    [ -z "$daemons" ] || kill $daemons 2>/dev/null || true
    wait
    rm -rf "$work"
    exit "$status"
}
trap finish EXIT
trap 'exit 130' INT TERM
chmod 755 "$work"
cd "$work"

start() {
    "$@" >"$1.log" 2>&1 &
    daemons="$! $daemons"
}

await() {
    tries=0
    until eval "$1"; do
        tries=$((tries + 1))
        [ "$tries" -lt 600 ] || {
            echo "gave up waiting for: $1" >&2
            exit 1
        }
        sleep 0.2
    done
}

ip link set lo up
# With only 127.0.0.1, glibc takes the machine to have no IPv4 and resolves nothing for Slurm.
ip address add 127.0.0.2/8 dev lo

mkdir state spool
# No plugin below uses control groups, but the default for version 2 would ask systemd for one.
echo CgroupPlugin=cgroup/v1 >cgroup.conf
cat >slurm.conf <<END
ClusterName=backtick
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=16817
SlurmdPort=16818
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/munge
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$work/jobs.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
NodeName=node NodeHostname=$(hostname -s) NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=node Default=YES State=UP
END
export SLURM_CONF="$work/slurm.conf"

mungekey --create --keyfile="$work/munge.key"
start munged --foreground --key-file="$work/munge.key" --socket="$work/munge.socket" \
    --pid-file="$work/munge.pid" --seed-file="$work/munge.seed"
await '[ -S munge.socket ]'
start slurmctld -D
start slurmd -D -N node
# shellcheck disable=SC2016 # await expands it
await '[ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]'

backtick build "$root/tests/programs/spread.c" -o spread -- -D_GNU_SOURCE
set -- ./spread --test tree --test rare_sight --mode exhaustive
job=$(sbatch --parsable --array=1-4 "$root/configs/slurm.sbatch" results "$@")
await 'grep -qs Name=backtick-report jobs.log'
cat "results/$job/report.txt"
grep Name=backtick-report jobs.log | grep -q JobState=COMPLETED
grep -q '(from 4 bundles)' "results/$job/report.txt"
[ -s "results/$job/report.html" ]

counts() {
    sed -n 's/^\(PASS .* complete\);.*/\1/p'
}
backtick run "$@" --out whole >/dev/null
expected=$(backtick report whole | counts)
[ -n "$expected" ]
[ "$(counts <"results/$job/report.txt")" = "$expected" ]
echo "Four shards on Slurm add up to the whole search."
