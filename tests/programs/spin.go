// Spends a second in a leaf that has no frame of its own.
package main

import "time"

var sink int

//go:noinline
func leaf(n int) int {
	for i := 0; i < 1000; i++ {
		n = n*31 + i
	}
	return n
}

//go:noinline
func caller() {
	for i := 0; i < 1000; i++ {
		sink += leaf(i)
	}
}

func main() {
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		caller()
	}
}
