// A Go host. Its runtime has threads and signal handlers of its own, starts a child without libc,
// and exits without running libc's exit handlers.
package main

/*
#include <evtap.h>

static void work(void)
{
	for (int i = 0; i < 100; i++) {
		EVTAP_SCOPE("work");
	}
}
*/
import "C"

import (
	"fmt"
	"os/exec"
	"sync"
)

func main() {
	var group sync.WaitGroup

	for i := 0; i < 4; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			C.work()
			fmt.Println("worked")
		}()
	}
	group.Wait()
	fmt.Println(exec.Command("sh", "-c", "exit 3").Run())
}
