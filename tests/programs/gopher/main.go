// Spins in a method, a few calls deep.
package main

import "fmt"

type Mill struct{ grains [64]int }

func (mill *Mill) weigh(i int) int {
	return mill.grains[i%64] * i
}

//go:noinline
func (mill *Mill) grind(rounds int) {
	var local [32]int
	for i := 0; i < rounds; i++ {
		local[i%32] += mill.weigh(i)
		mill.grains[i%64] = local[(i+7)%32] + i
	}
}

//go:noinline
func work() {
	mill := new(Mill)
	for {
		mill.grind(100000)
	}
}

func main() {
	fmt.Println("ready")
	work()
}
