// Goroutines that only a signal can preempt, and a fault that becomes a panic.
package main

import (
	"fmt"
	"runtime"
)

func main() {
	results := make(chan int)
	for worker := 0; worker < 4; worker++ {
		go func(sum int) {
			for i := 0; i < 30000000; i++ {
				sum = sum*31 + i
			}
			results <- sum
		}(worker)
	}
	runtime.GC()
	fmt.Println(<-results + <-results + <-results + <-results)
	defer func() { fmt.Println(recover()) }()
	var nowhere *int
	fmt.Println(*nowhere)
}
