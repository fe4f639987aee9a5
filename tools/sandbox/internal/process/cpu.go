package process

import (
	"os"
	"time"
)

// CPUTime is the processor time of an ended process and of the children that it waited for.
func CPUTime(ended *os.ProcessState) time.Duration { return ended.UserTime() + ended.SystemTime() }
