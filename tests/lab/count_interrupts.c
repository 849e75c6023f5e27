/* Gives a tiny KVM guest some interrupts while the hypervisor's memory map keeps changing, and
 * prints how many it took. Usage: count_interrupts COUNT PCI-CONFIG-FILE */
#include <err.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <linux/pci_regs.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LINE = 1,
    FIRST_VECTOR = 0x20,
    INTERRUPTS_ON = 0x202
};
enum {
    MAIN = 0x1000,
    HANDLER = 0x1100,
    TAKEN = 0x3000,
    STACK = 0x8000,
    MEMORY = 0x10000
};

/* Both in real mode. */
static const uint8_t main_code[] = {
    0xe6, 0x10, /* 1: out 0x10, al */
    0xeb, 0xfc, /*    jmp 1b */
};
static const uint8_t handler_code[] = {
    0x66, 0xff, 0x06, 0x00, 0x30,       /*    inc dword [TAKEN] */
    0x66, 0xb9, 0x00, 0x00, 0x04, 0x00, /*    mov ecx, 0x40000 */
    0x66, 0x49,                         /* 1: dec ecx */
    0x7f, 0xfc,                         /*    jg 1b */
    0xcf,                               /*    iret */
};

static atomic_bool finished;

#define CONTROL(descriptor, request, argument)                                                     \
    checked(ioctl((descriptor), (request), (argument)), #request)

static int checked(long result, const char *what)
{
    if (result < 0)
        err(1, "%s", what);
    return (int)result;
}

/* Switches the device's memory on and off, and leaves it as it was. */
static void *change_memory_map(void *config_path)
{
    int config = checked(open(config_path, O_RDWR), config_path);
    uint8_t command = 0;

    checked(pread(config, &command, 1, PCI_COMMAND), config_path);
    while (!finished) {
        checked(pwrite(config, &(uint8_t){command ^ PCI_COMMAND_MEMORY}, 1, PCI_COMMAND), "write");
        checked(pwrite(config, &command, 1, PCI_COMMAND), "write");
    }
    close(config);
    return NULL;
}

static uint8_t *load_memory(int machine)
{
    uint8_t *memory = mmap(NULL, MEMORY, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    struct kvm_userspace_memory_region region = {.memory_size = MEMORY,
                                                 .userspace_addr = (uintptr_t)memory};
    const uint32_t handler = HANDLER;

    if (memory == MAP_FAILED)
        err(1, "mmap");
    memcpy(memory + MAIN, main_code, sizeof main_code);
    memcpy(memory + HANDLER, handler_code, sizeof handler_code);
    memcpy(memory + (FIRST_VECTOR + LINE) * sizeof handler, &handler, sizeof handler);
    CONTROL(machine, KVM_SET_USER_MEMORY_REGION, &region);
    return memory;
}

/* The controller is in the kernel, as a real guest's is. With one outside, KVM makes the guest exit
 * after each interrupt, which hides the emulator's fault. */
static int make_cpu(int machine)
{
    struct kvm_irqchip controller = {.chip_id = KVM_IRQCHIP_PIC_MASTER,
                                     .chip.pic = {.irq_base = FIRST_VECTOR, .auto_eoi = 1}};
    struct kvm_regs registers = {.rip = MAIN, .rsp = STACK, .rflags = INTERRUPTS_ON};
    struct kvm_sregs segments = {0};

    CONTROL(machine, KVM_CREATE_IRQCHIP, 0);
    CONTROL(machine, KVM_SET_IRQCHIP, &controller);

    int cpu = CONTROL(machine, KVM_CREATE_VCPU, 0);

    CONTROL(cpu, KVM_GET_SREGS, &segments);
    segments.cs.base = segments.cs.selector = 0;
    CONTROL(cpu, KVM_SET_SREGS, &segments);
    CONTROL(cpu, KVM_SET_REGS, &registers);
    return cpu;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: count_interrupts COUNT PCI-CONFIG-FILE");

    int machine = CONTROL(checked(open("/dev/kvm", O_RDWR), "/dev/kvm"), KVM_CREATE_VM, 0);
    const uint8_t *memory = load_memory(machine);
    int cpu = make_cpu(machine);
    pthread_t changer;
    uint32_t taken = 0;

    if (pthread_create(&changer, NULL, change_memory_map, argv[2]))
        errx(1, "cannot start a thread");
    for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
        CONTROL(machine, KVM_IRQ_LINE, (&(struct kvm_irq_level){.irq = LINE, .level = 1}));
        CONTROL(machine, KVM_IRQ_LINE, (&(struct kvm_irq_level){.irq = LINE, .level = 0}));
        CONTROL(cpu, KVM_RUN, 0);
    }
    finished = true;
    pthread_join(changer, NULL);
    memcpy(&taken, memory + TAKEN, sizeof taken);
    printf("%u\n", taken);
    return 0;
}
