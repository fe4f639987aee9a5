package process

import (
	"os"
	"runtime"
	"syscall"
)

// PeakMemory is the largest resident size, in bytes, of an ended process or any one of its children.
func PeakMemory(ended *os.ProcessState) int64 {
	peak := ended.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}
