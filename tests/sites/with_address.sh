#!/bin/sh -e
# Gives a fresh network namespace an address besides loopback, which Slurm and Open MPI 5 need, and
# runs a command.
ip link set lo up
ip link add name near type veth peer name far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up
exec "$@"
