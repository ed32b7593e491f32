#!/bin/sh
# Within fresh namespaces: makes this the host 10.77.0.1, joins a second one to it as 10.77.0.2, and runs the arguments.
# mpirun calls it again in place of ssh. The namespace of processes ends whatever is left.
set -e
if [ "$1" = 10.77.0.2 ]; then
  shift
  exec nsenter --target "$SECOND_HOST" --net --uts sh -c "$*"
fi
unshare --net --uts sh -c 'hostname second; exec sleep 1000' &
export SECOND_HOST=$! OMPI_MCA_plm_rsh_agent="$0"
until [ "$(cat /proc/$SECOND_HOST/comm)" = sleep ]; do sleep 0.01; done
hostname first
ip link add near type veth peer name far netns "$SECOND_HOST"
bring_up='ip link set lo up; ip address add "$1/24" dev "$0"; ip link set "$0" up'
sh -ec "$bring_up" near 10.77.0.1
nsenter --target "$SECOND_HOST" --net sh -ec "$bring_up" far 10.77.0.2
"$@"
