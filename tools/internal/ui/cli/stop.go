package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// tidyUpTime is how long an interrupted run has for giving back rights and locks.
const tidyUpTime = 1700 * time.Millisecond

// untilStopped returns a context that a signal ends, and with followParent the death of the parent too.
// If the run then outlasts tidyUpTime, or a second signal comes, giveUp is called.
func untilStopped(followParent bool, giveUp func()) context.Context {
	ctx, stop := context.WithCancel(context.Background())
	interrupts, hangups := make(chan os.Signal, 2), make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	// A closing terminal hangs up twice, so that never counts as a second signal. Under nohup it counts for nothing.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(hangups, syscall.SIGHUP)
	}
	var orphaned <-chan struct{}
	if followParent {
		orphaned = parentGone()
	}
	go func() {
		select {
		case <-interrupts:
		case <-hangups:
		case <-orphaned:
		}
		signal.Ignore(syscall.SIGPIPE) // Whatever reads the output may have been stopped too.
		stop()
		select {
		case <-interrupts:
		case <-time.After(tidyUpTime):
		}
		giveUp()
	}()
	return ctx
}

// parentGone is closed once another process has inherited this one.
func parentGone() <-chan struct{} {
	gone, parent := make(chan struct{}), os.Getppid()
	go func() {
		for os.Getppid() == parent {
			time.Sleep(100 * time.Millisecond)
		}
		close(gone)
	}()
	return gone
}
