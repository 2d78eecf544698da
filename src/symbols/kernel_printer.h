/* Has the kernel name one address at a time, in microseconds, where listing all of its symbols
 * takes tens of milliseconds. It is a BPF program that prints with "%ps". The program is attached
 * to nothing, runs only when asked to, and goes with its descriptor. */
#ifndef SYMBOLS_KERNEL_PRINTER_H
#define SYMBOLS_KERNEL_PRINTER_H

#include <stdint.h>

struct kernel_printer;

/* NULL before Linux 5.13, or without CAP_BPF and CAP_PERFMON. */
struct kernel_printer *kernel_printer_create(void);
void kernel_printer_destroy(struct kernel_printer *printer);
/* Valid until the next call; NULL if no symbol covers the address. */
const char *kernel_printer_name(struct kernel_printer *printer, uint64_t address);

#endif
