// Burns CPU in Go, and in C that is called from Go.
package main

// __attribute__((noinline)) void c_leaf(long n) { while (n--) __asm__ volatile(""); }
// __attribute__((noinline)) void c_caller(void) { c_leaf(400000000); __asm__ volatile(""); }
import "C"

var sink int

//go:noinline
func leaf() {
	for i := 0; i < 100000000; i++ {
		sink += i
	}
}

//go:noinline
func caller() {
	leaf()
}

func main() {
	caller()
	C.c_caller()
}
