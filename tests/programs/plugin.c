/* A library to load at run time. NAME is its one function. */
#include "work.h"

#ifndef NAME
#define NAME plugin_work
#endif

void NAME(double seconds);

void NAME(double seconds)
{
    burn(seconds);
}
