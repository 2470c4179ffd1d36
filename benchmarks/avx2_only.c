/* Hides AVX-512 and VNNI from a process and its children, so that libraries take their AVX2 code.
 *
 *     cc -O2 -shared -fPIC -o .cache/avx2_only.so benchmarks/avx2_only.c
 *     LD_PRELOAD=$PWD/.cache/avx2_only.so python -m benchmarks ...
 *
 * Linux makes each CPUID instruction fault, and the handler answers in its place. That needs the
 * flag cpuid_fault in /proc/cpuinfo.
 */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static long allow_cpuid(int allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
    if (instruction[0] != 0x0f || instruction[1] != 0xa2) { /* a real crash */
        signal(SIGSEGV, SIG_DFL);
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    allow_cpuid(1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    allow_cpuid(0);
    if (leaf == 7 && subleaf == 0) { /* every AVX-512 extension, and AMX */
        b &= ~0xdc230000u, c &= ~0x00005842u, d &= ~0x03c0010cu;
    } else if (leaf == 7 && subleaf == 1) { /* AVX-VNNI and its successors */
        a = d = 0;
    }
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void install(void) {
    struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, NULL);
    if (allow_cpuid(0) != 0) {
        perror("This processor cannot hide its features");
        exit(1);
    }
}
