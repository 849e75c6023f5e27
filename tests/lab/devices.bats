# ctest: slow spare
# An emulated device stands in for a GPU.
# shellcheck disable=SC2016 # the far shells expand their own words
bats_require_minimum_version 1.5.0
load helper
load spare

GPU=0000:00:10.0

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    describe gpu g 'home: {shared: false}'
    sed -i "s/memory: 512MiB/&, devices: '$GPU'/" gpu.yaml
}

setup() { cd "$BATS_FILE_TMPDIR" || return; }

teardown() { clear_spare; }

@test "a device that the host has open is refused, and the process is named" {
    on_spare "modprobe uio_pci_generic && cd /sys/bus/pci && echo uio_pci_generic >devices/$GPU/driver_override &&
        echo $GPU >drivers_probe && systemd-run -q --unit holder sh -c 'exec sleep 900 </dev/uio0'"
    run vfloom plan -f gpu.yaml
    on_spare "systemctl stop holder; rmmod uio_pci_generic; echo >/sys/bus/pci/devices/$GPU/driver_override"
    [ "$status" = 1 ]
    [[ $output = *"device-unavailable"*"sleep (process "*") has /dev/uio0 open"* ]]
}

# The lab's switches have no ACS, and would put all VFs in one IOMMU group. So the record is edited.
@test "a device shares a switch with its VF as in the host, and NCCL's file names the guest's real buses" {
    vfloom up -f gpu.yaml --no-check --boot-timeout 1 || true
    on_spare 'virsh destroy gpu.g && cat /var/lib/vfloom/journal.json >&2' 2>journal.json
    jq '.clusters[].guests[].spec.equipment.seats[]?.pci_switch = "0000:70:00.0"' journal.json |
        on_host "$SPARE" 'cat >/var/lib/vfloom/journal.json'
    vfloom start -f gpu.yaml
    run -0 --separate-stderr in_guest gpu.yaml g 'cd /sys/bus/pci; readlink -f drivers/igbvf/0000:* devices/$(lspci -Dn -d 1234:11e8 | cut -c1-12)'
    [ "${lines[0]}" = /sys/devices/pci0000:fa/0000:fa:00.0/0000:fb:00.0/0000:fc:00.0/0000:fd:00.0 ]
    [ "${lines[1]}" = /sys/devices/pci0000:fa/0000:fa:00.0/0000:fb:00.0/0000:fc:01.0/0000:fe:00.0 ]
    run -0 --separate-stderr in_guest gpu.yaml g 'cat /var/run/nvidia-topologyd/virtualTopology.xml'
    [[ $output = *'busid="0000:fd:00.0" class="0x020000"'*'busid="0000:fe:00.0" class="0x00ff00"'* ]]
}
