#ifndef SYMBOLS_SANDBOX_H
#define SYMBOLS_SANDBOX_H

/* Gives up, for good, all that reading descriptors does not need: root, capabilities, opening
 * files, the network, signals and new processes. What the system does not allow it to give up, as
 * in a user namespace that maps only root, is still covered by the rest. */
void sandbox_enter(void);
/* One of those steps, for a helper that needs files and the network. */
void sandbox_drop_capabilities(void);

#endif
