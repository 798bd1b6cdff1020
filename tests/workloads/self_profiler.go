// Works for a moment under Go's own profiler, and writes the profile to standard output.
package main

import (
	"math/rand"
	"os"
	"runtime/pprof"
	"sort"
)

func main() {
	if pprof.StartCPUProfile(os.Stdout) != nil {
		os.Exit(1)
	}
	for round := 0; round < 200; round++ {
		sort.Ints(rand.Perm(10000))
	}
	pprof.StopCPUProfile()
}
