// What a Go program does on its own stack, on its system stack and in C: gopher spin|clock|cgo|grow
package main

/*
static volatile unsigned long sink;
__attribute__((noinline)) void spin_in_c(unsigned long n) { while (n--) sink = sink * 3 + n; }
*/
import "C"

import (
	"os"
	"time"
)

var sink uint64

func mix(n uint64) uint64 { return n*n ^ n>>7 }

func step(n uint64) { sink = mix(sink + n) }

//go:noinline
func spin() {
	for i := uint64(0); i < 100000000; i++ {
		step(i)
	}
}

//go:noinline
func clock() {
	for i := 0; i < 4000000; i++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

var kept []byte

// The runtime allocates these on its system stack.
//
//go:noinline
func grow() {
	for i := 0; i < 200000; i++ {
		kept = make([]byte, 33000)
	}
}

//go:noinline
func outer(mode string) {
	switch mode {
	case "spin":
		spin()
	case "clock":
		clock()
	case "cgo":
		C.spin_in_c(200000000)
	case "grow":
		grow()
	}
	sink++
}

func main() { outer(os.Args[1]) }
