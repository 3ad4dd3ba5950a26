#!/usr/bin/env bash
# Usage, as root: with_slurm.sh FOLDER COMMAND...
# Runs COMMAND beside a one-node Slurm that keeps its state in FOLDER. The Slurm has namespaces of
# its own, so it reaches no network, changes nothing on the host, and ends when COMMAND does.
set -euo pipefail
if [[ $$ != 1 ]]; then
    exec unshare --net --uts --mount --pid --fork --mount-proc --kill-child bash "$0" "$@"
fi
state=$1
shift

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # Slurm resolves no name on a host with only 127.0.0.1
mount -t tmpfs -o mode=755 tmpfs /etc/slurm  # job steps lose SLURM_CONF, so use the default path
mkdir -p "$state" /run/munge
mount -t tmpfs -o mode=755 tmpfs /run/munge

echo "CgroupPlugin=cgroup/v1" >/etc/slurm/cgroup.conf
echo "Name=gpu File=/dev/null" >/etc/slurm/gres.conf
cat >/etc/slurm/slurm.conf <<CONF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
GresTypes=gpu
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/node
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
MinJobAge=3600
NodeName=localhost CPUs=8 RealMemory=64000 Gres=gpu:1
PartitionName=main Nodes=localhost Default=YES State=UP
CONF

mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --seed-file /run/munge/seed --log-file /run/munge/log
slurmctld
slurmd
for _ in {1..60}; do
    [[ $(sinfo --noheader --format %t) == idle ]] && break
    sleep 0.5
done

status=0
"$@" || status=$?
squeue --states all --noheader \
    --Format "Comment:|,State:|,NumCPUs:|,MinMemory:|,TimeLimit:|,tres-per-job:" >"$state/jobs.txt"
exit "$status"
