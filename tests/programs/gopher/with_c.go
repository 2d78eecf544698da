package main

// __attribute__((noinline)) int from_c(int n) { return n * 3; }
import "C"

var tripled = C.from_c(1)
