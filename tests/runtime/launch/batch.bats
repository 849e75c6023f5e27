# Jobs in Slurm's allocation and in a guest. A script plays srun, and a private /etc the guest.
# shellcheck disable=SC2016,SC2154 # ranks expand quoted text; bats sets variables
load helper

setup() {
    enter_scratch
    mkdir bin
    cat >bin/srun <<'END'
#!/bin/sh
for word; do
    case $word in
    --nodelist=*) node=${word#*=} ;;
    -*) ;;
    *) break ;;
    esac
    shift
done
[ "$node" != b ] || export CUDA_VISIBLE_DEVICES=3
export SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_NODEID=0
export SLURM_NTASKS=1 SLURM_NPROCS=1 SLURM_NTASKS_PER_NODE=1 SLURM_NNODES=1
exec "$@"
END
    chmod +x bin/srun
    export PATH=$PWD/bin:$PATH SLURM_JOB_ID=1 SLURM_JOB_NODELIST=a,b
}

in_guest() {
    unshare --user --map-root-user --mount sh -c \
        'mount -t tmpfs none /etc && cp membership /etc/vfloom-cluster.json && exec "$@"' - "$@"
}

join_cluster() {
    jq -n '{name: "a", address: "127.0.0.1", pkey: 16, has_traffic_class: true, traffic_class: 42,
            peers: [{name: "a", address: "127.0.0.1"}, {name: "b", address: "127.0.0.2"}]}' >membership
    in_guest true || skip "needs user namespaces"
}

@test "ranks get the GPUs that Slurm gave their own node" {
    CUDA_VISIBLE_DEVICES=0 job sh -c 'echo $VFLOOM_NODE $CUDA_VISIBLE_DEVICES'
    prints 'a 0' 'b 3'
    job -x CUDA_VISIBLE_DEVICES=1 printenv CUDA_VISIBLE_DEVICES
    prints 1 1
}

@test "Slurm's variables number the rank, and not its proxy" {
    job -n 3 sh -c 'echo $SLURM_PROCID/$SLURM_NTASKS/$SLURM_NPROCS \
        $SLURM_LOCALID/$SLURM_NTASKS_PER_NODE $SLURM_NODEID/$SLURM_NNODES'
    prints '0/3/3 0/2 0/2' '1/3/3 1/2 0/2' '2/3/3 0/1 1/2'
    job -x SLURM_NTASKS=7 printenv SLURM_NTASKS
    prints 7 7
}

@test "guests that an allocation or a list names keep their fabric's settings" {
    local show=(sh -c 'echo $VFLOOM_NODE $VFLOOM_ADDRESS $VFLOOM_PKEY $VFLOOM_TRAFFIC_CLASS')
    join_cluster
    run -0 in_guest vfloom run --no-preflight "${show[@]}"
    prints 'a 127.0.0.1 0x0010 42' 'b 127.0.0.2 0x0010 42'
    run -0 in_guest vfloom-mpiexec -H b "${show[@]}"
    prints 'b 127.0.0.2 0x0010 42'
    run -0 in_guest vfloom-mpiexec -H b,stranger "${show[@]}"
    prints b stranger
}

@test "the ranks that srun starts get the fabric's marking" {
    join_cluster
    run -0 in_guest env PMI_FD=9 vfloom-mpiexec --task-prolog
    [[ $output == *'export VFLOOM_TRAFFIC_CLASS=42'*'export UCX_IB_TRAFFIC_CLASS=42'* ]]
}
